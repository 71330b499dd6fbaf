extends RefCounted
## Draws the values of the named parameters for each agent's episode, and reports them at its end.

const INFO_KEY := "episode_parameters"
const VALUES_META := &"safe_rl_parameters"
## The running episode's values, in a game that resets before the end of an episode is detected.
const CARRIED_META := &"safe_rl_carried_parameters"

## By name, the least and the greatest value to draw. The trainer replaces it at each stage.
static var _ranges := _parse_argument()
static var _read_names: Dictionary[String, bool] = {}


## Handles a [code]parameters[/code] message. Returns the names read since the previous one.
static func handle_message(message: Dictionary) -> Array:
	_ranges = message["ranges"]
	var names := _read_names.keys()
	_read_names.clear()
	return names


static func get_value(controller: Node, parameter_name: String, default: float) -> float:
	_read_names[parameter_name] = true
	if parameter_name not in _ranges:
		return default
	var values: Dictionary = controller.get_meta(VALUES_META, {})
	if parameter_name not in values:
		values[parameter_name] = randf_range(_ranges[parameter_name][0], _ranges[parameter_name][1])
		controller.set_meta(VALUES_META, values)
	return values[parameter_name]


## Returns the values that [param controller] has read for its current episode.
static func get_values(controller: Node) -> Dictionary:
	return controller.get_meta(CARRIED_META, {}).merged(controller.get_meta(VALUES_META, {}))


## Adds the ended episode's values to [param info], so that the next episode draws new ones. With
## [param is_world_reset], the game has already read the next episode's.
static func end_episode(controller: Node, info: Dictionary, is_world_reset: bool) -> void:
	if _ranges.is_empty():
		return
	var values: Dictionary = controller.get_meta(VALUES_META, {})
	info[INFO_KEY] = get_values(controller)
	clear_values(controller)
	if is_world_reset:
		controller.set_meta(CARRIED_META, values)


## Call when an episode is discarded.
static func clear_values(controller: Node) -> void:
	controller.remove_meta(VALUES_META)
	controller.remove_meta(CARRIED_META)


static func _parse_argument() -> Dictionary:
	var text := SafeArgs.text("parameters").uri_decode()
	return JSON.parse_string(text) if text else {}
