extends RefCounted
## An agent's position in the tree and in the trainer's rows, and when it must tick and decide.

const SafeErrorLog := preload("error_log.gd")
const SafeTickSchedule := preload("tick_schedule.gd")

## Set when a controller enters or exits the tree.
static var controllers_changed := false

var controller: Node
## These four are set when the controller is found in the tree. The path outlives it.
var path: String
var policy_name: String
var arena_index := 0
var decides_on_request := false
var is_trained := false
## The agent's row in its policy group, or -1.
var row := -1
## Whether the agent has a decision to make in the current step.
var is_due := true
## Whether the trainer has received an observation of the current episode.
var is_observed := false

var _schedule: SafeTickSchedule
var _schedule_index := 0
var _has_decision_request := false


func request_decision() -> void:
	if not controller.decides_on_request:
		report_error("calls request_decision(), but its decides_on_request is false.")
	_has_decision_request = true


## Returns whether a decision has been requested, and withdraws the request.
func take_decision_request() -> bool:
	var has_request := _has_decision_request
	_has_decision_request = false
	return has_request


func is_in_tree() -> bool:
	return is_instance_valid(controller) and controller.is_inside_tree()


func set_schedule(schedule: SafeTickSchedule, index: int) -> void:
	_schedule = schedule
	_schedule_index = index
	request_tick()


## Has [method process_tick] called on every tick, until it finds that it has nothing to do.
func request_tick() -> void:
	if _schedule:
		_schedule.due_ticks[_schedule_index] = SafeTickSchedule.NOW


## Reports [param predicate], prefixed with the controller's node path.
func report_error(predicate: String) -> void:
	var node_path := str(controller.get_path() if controller.is_inside_tree() else controller.name)
	SafeErrorLog.report_error("%s %s" % [node_path, predicate])


func _on_tree_membership_changed() -> void:
	controllers_changed = true
