extends RefCounted
## Controls one controller with a policy file while no trainer controls it.

const SafeMissingSyncWatchdog := preload("missing_sync_watchdog.gd")
const SafeObserver := preload("observer.gd")
const SafePolicyBundle := preload("../inference/policy_bundle.gd")
const SafePolicyFormat := preload("../inference/policy_format.gd")

## Used when neither the file nor a SafeSync specifies action_repeat. It is godot-rl's default.
const DEFAULT_ACTION_REPEAT := 8

var _controller: Node
var _apply_action: Callable
var _observer: SafeObserver
var _file: JSON
var _preset: String
var _policy: SafePolicy
## The controller's heuristic before an error disabled the policy. Another preset restores it.
var _enabled_heuristic := "model"
var _remaining_ticks := 0


## Returns the ticks that each of [param controller]'s actions lasts, with or without a SafeSync.
static func find_action_repeat(controller: Node) -> int:
	var sync := controller.get_tree().get_first_node_in_group(SafeMissingSyncWatchdog.SYNC_GROUP)
	if sync:
		return sync.action_repeat
	var file: Variant = controller.get(&"policy_file")
	var data := _find_policy(controller, file).data if file is JSON else {}
	return SafePolicyFormat.get_action_repeat(data, DEFAULT_ACTION_REPEAT) if data else 1


## [param apply_action] receives each action that the policy selects.
func _init(controller: Node, apply_action: Callable, observer: SafeObserver) -> void:
	_apply_action = apply_action
	_controller = controller
	_observer = observer
	controller.tree_entered.connect(_on_tree_entered)


## Applies one action, from the controller's own policy file or else from [param shared_file].
func run_policy(shared_file: JSON, action_repeat: int) -> void:
	var file: Variant = _controller.get(&"policy_file")
	if file is not JSON:
		var policy_name := _get_policy_name(_controller)
		var is_shared := (
			shared_file and SafePolicyBundle.has_policy_name(shared_file.data, policy_name)
		)
		file = shared_file if is_shared else null
	if file != _file:
		_file = file
		_load_policy("model" if file else "human", action_repeat)
	elif file and _get_preset(_controller) != _preset:
		_load_policy(_controller.heuristic if _policy else _enabled_heuristic, action_repeat)
	if _policy == null or _controller.heuristic != "model":
		_observer.clear_stack()
		return
	var action := _policy.decide(_observer.collect_observation())
	if action:
		_apply_action.call(action)
	else:
		_disable_policy("An observation from get_obs() changed length or is not finite.")


## Makes the next [method run_policy] reload the policy and set [code]heuristic[/code] again.
func unload_policy() -> void:
	_file = null
	_policy = null


static func _find_policy(controller: Node, file: JSON) -> SafePolicy:
	return SafePolicy.of(file, _get_preset(controller), _get_policy_name(controller))


# A controller of the godot-rl plugin may lack either property.
static func _get_preset(controller: Node) -> String:
	var preset: Variant = controller.get(&"budget_preset")
	return str(preset) if preset else SafePolicyBundle.DEFAULT_PRESET


static func _get_policy_name(controller: Node) -> String:
	var policy_name: Variant = controller.get(&"policy_name")
	return policy_name if policy_name is String else "shared_policy"


func _load_policy(heuristic: String, action_repeat: int) -> void:
	_preset = _get_preset(_controller)
	_policy = _find_policy(_controller, _file) if _file else null
	_controller.heuristic = heuristic
	var error := _policy.misfit(_controller, action_repeat) if _policy else ""
	if error:
		_disable_policy(error)


# Bypasses the error log, because an outdated policy file must not prevent retraining.
func _disable_policy(error: String) -> void:
	push_error("%s cannot control %s. %s" % [_file.resource_path, _controller.get_path(), error])
	_policy = null
	_enabled_heuristic = _controller.heuristic
	_controller.heuristic = "human"


func _on_tree_entered() -> void:
	if not _controller.get_tree().physics_frame.is_connected(_process_standalone_tick):
		_controller.get_tree().physics_frame.connect(_process_standalone_tick)


# Without a SafeSync there are no episodes or steps, so the runner counts the action repeat itself.
func _process_standalone_tick() -> void:
	var tree: SceneTree = Engine.get_main_loop()
	if not _controller.is_inside_tree() or tree.has_group(SafeMissingSyncWatchdog.SYNC_GROUP):
		tree.physics_frame.disconnect(_process_standalone_tick)
	elif _controller.can_process() and _controller.get(&"decides_on_request"):
		if _controller.safe_agent.take_decision_request():
			run_policy(null, find_action_repeat(_controller))
	elif _controller.can_process():
		_remaining_ticks -= 1
		if _remaining_ticks <= 0:
			_remaining_ticks = find_action_repeat(_controller)
			run_policy(null, _remaining_ticks)
