@tool
@icon("icons/contact_cost_2d.svg")
class_name SafeContactCost2D
extends SafeCost2D
## Charges for each tick that an agent's body touches another body, or for how hard it hits one.

const SafeContactMeter := preload("costs/meters/contact.gd")

## The layers of the bodies that must not be touched. Leave out the floor's.
@export_flags_2d_physics var collision_mask := 1
## Charge once for each hit, by its impulse: the closing speed, times the mass of a rigid agent.
@export var by_impact := false
## With [member by_impact], this much of each hit's impulse is free.
@export_range(0.0, 1000.0, 0.01, "or_greater") var free_impact := 0.0


func _init() -> void:
	cost_name = &"contact"


func _get_configuration_warnings() -> PackedStringArray:
	var found := SafeCosts.warnings(self)
	if collision_mask == 0:
		found.append("It can touch nothing. Pick at least one layer in Collision Mask.")
	if get_parent() is not PhysicsBody2D:
		found.append("Make it a child of the agent's CharacterBody2D or RigidBody2D.")
	return found


func make_meter(body: Node) -> RefCounted:
	return SafeContactMeter.new(self, body)
