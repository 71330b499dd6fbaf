extends Node
## Stands in for a C# script, whose methods Godot exposes by the same PascalCase names.
##
## The controller is a child of a Minimal node. With --target, it forwards to a node of that class.

# gdlint: disable=function-name


class Minimal:
	extends Node
	var controller: Node
	var position := 0

	func GetObs() -> Dictionary:
		return {"obs": PackedFloat32Array([position])}

	func GetActionSpace() -> Dictionary:
		return {"move": {"size": 4, "action_type": "discrete"}}

	func SetAction(action: Dictionary) -> void:
		position += action["move"]
		controller.call("add_reward", 0.5)
		controller.call("add_cost", "fuel", action["move"])
		controller.set("done", position >= 4)

	func Reset() -> void:
		position = 0


class Complete:
	extends Minimal

	func GetInfo() -> Dictionary:
		return {"position": position}

	func GetActionMask() -> Dictionary:
		return {"move": [false, true, true, true]}

	func FilterAction(action: Dictionary) -> Dictionary:
		return {"move": mini(action["move"], 2)}


func _init() -> void:
	var controller: Node = (
		SafeCSharpController2D.new() if SafeArgs.has("flat") else SafeCSharpController3D.new()
	)
	var body := Minimal.new()
	body.controller = controller
	match SafeArgs.text("target"):
		"complete":
			controller.target = Complete.new()
			controller.target.controller = controller
		"empty":
			controller.target = Node.new()
	if controller.target:
		controller.target.name = "Target"
		add_child(controller.target)
	body.add_child(controller)
	add_child(body)
