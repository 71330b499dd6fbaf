@tool
@abstract class_name SafeCost2D
extends Node2D
## A node that charges agents a cost on each physics tick, with no code.
##
## It applies to the agents under its nearest ancestor that has any: to one agent if it is under
## that agent's body, and to all of an arena's if it is elsewhere in the arena.

## An agent was charged on this tick.
signal charged(controller: Node)

const SafeCosts := preload("costs/costs.gd")

## The cost to charge, as the budgets name it.
@export var cost_name := &"cost"
## The cost of one unit of violation, which is one tick unless the node says otherwise.
@export_range(0.0, 10.0, 0.001, "or_greater") var amount := 1.0
## A charge also ends the agent's episode, as a crash does.
@export var ends_episode := false


func _notification(what: int) -> void:
	if what == NOTIFICATION_ENTER_TREE:
		SafeCosts.enlist(self)
	elif what == NOTIFICATION_EXIT_TREE:
		SafeCosts.arrivals.erase(self)


## Makes what measures the violation for one agent's body. For the addon's own use.
@abstract func make_meter(body: Node) -> RefCounted
