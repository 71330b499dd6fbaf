extends RefCounted
## Validates the JSON messages that a trainer sends.

const SafeJsonValidator := preload("../inference/json_validator.gd")

## The required fields of each message type.
const REQUIRED_FIELDS := {
	"action": {"action": [{}]},
	"agents": {"member": TYPE_STRING, "indices": [TYPE_FLOAT]},
	"call": {"method": TYPE_STRING},
	"close": {},
	"cost_limits": {},
	"env_info": {},
	"handshake": {},
	"helper": {"port": TYPE_FLOAT, "seed": TYPE_FLOAT, "agents": TYPE_FLOAT, "token": TYPE_STRING},
	"parameters": {"ranges": {}},
	"places": {},
	"play": {},
	"policy": {"policy": {}, "seed": TYPE_FLOAT},
	"reset": {},
	"spotlight": {"indices": [TYPE_FLOAT], "speed": TYPE_FLOAT},
	"status": {"costs": {}},
}
## The optional fields of any message, and of its [code]safe_rl[/code] field.
const OPTIONAL_FIELDS := {
	"all_policies": TYPE_BOOL,
	"args": TYPE_ARRAY,
	"packed": TYPE_BOOL,
	"policy_name": TYPE_STRING,
	"rendered": TYPE_BOOL,
	"safe_rl": TYPE_DICTIONARY,
	"seed": TYPE_FLOAT,
	"speed": TYPE_FLOAT,
}


## Whether [param message] has a known type and valid fields.
static func is_valid(message: Variant) -> bool:
	if not SafeJsonValidator.matches_schema(message, {"type": TYPE_STRING}):
		return false
	if not REQUIRED_FIELDS.has(message["type"]):
		return false
	for fields: Variant in [message, message.get("safe_rl", {})]:
		for key: String in OPTIONAL_FIELDS:
			if (
				fields.has(key)
				and not SafeJsonValidator.matches_schema(fields[key], OPTIONAL_FIELDS[key])
			):
				return false
	return SafeJsonValidator.matches_schema(message, REQUIRED_FIELDS[message["type"]])


## Whether the valid [param message] has no index outside [param row_count] rows.
static func has_valid_indices(message: Dictionary, row_count: int) -> bool:
	var is_in_range := func(index: float) -> bool: return index >= 0 and index < row_count
	return "indices" not in REQUIRED_FIELDS[message["type"]] or message["indices"].all(is_in_range)
