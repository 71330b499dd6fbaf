@tool
@icon("icons/contact_cost_3d.svg")
class_name SafeContactCost3D
extends SafeCost3D
## Charges for each tick of contact between an agent's body and another body, or for each impact.

const SafeContactBatch := preload("costs/meters/contact_batch_3d.gd")
const SafeContactMeter := preload("costs/meters/contact.gd")

## The layers of the bodies whose contact is charged. Exclude the floor's layer.
@export_flags_3d_physics var collision_mask := 1
## Charge each impact's impulse once: the closing speed, times the mass if the agent is rigid.
@export var by_impact := false
## With [member by_impact], this much of each impact's impulse is not charged.
@export_range(0.0, 20.0, 0.01, "or_greater") var free_impact := 0.0


func _init() -> void:
	cost_name = &"contact"


func _get_configuration_warnings() -> PackedStringArray:
	var warnings := SafeCostWarnings.get_warnings(self)
	if collision_mask == 0:
		warnings.append("Collision Mask is empty, so no contact is detected. Select a layer.")
	if get_parent() is not PhysicsBody3D:
		warnings.append("Make it a child of the agent's CharacterBody3D or RigidBody3D.")
	return warnings


func create_meter(body: Node) -> RefCounted:
	return SafeContactMeter.new(SafeContactBatch, self, body)
