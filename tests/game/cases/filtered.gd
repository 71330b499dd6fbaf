extends "recall.gd"
## Its filter limits z[0] to 0.5, in place. --result makes the filter return something else.


func filter_action(action: Dictionary) -> Variant:
	action["z"][0] = minf(action["z"][0], 0.5)
	var results := {
		"null": null,
		"missing": {"a": action["a"]},
		"extra": action.merged({"b": 0}),
		"short": action.merged({"z": [0.0]}, true),
		"nan": action.merged({"z": [NAN, 0.0]}, true),
		"vector": action.merged({"z": Vector2.ZERO}, true),
		"range": action.merged({"button": 2}, true),
		"forbidden": action.merged({"a": 1}, true),
		"packed": action.merged({"z": PackedFloat32Array([7.0, 0.0])}, true),
		"rounded": action.merged({"z": [action["z"][0] + 1e-7, action["z"][1]]}, true),
	}
	return results.get(SafeArgs.text("result"), action)


func set_action(action: Dictionary) -> void:
	add_cost("z", absf(action["z"][0]))
	super(action)
