extends Node3D
## Follows one arena with the camera and the HUD, and maps keyboard input to its agent.

const Body := preload("../safe_rl_env/agent.gd")

var _arena_index := 0
var _body: Body

@onready var _sync: SafeSync = get_node("../SafeSync")
@onready var _arenas := get_node("../Arenas").get_children()


func _ready() -> void:
	_follow_arena(0)
	_sync.spotlight_moved.connect(_on_spotlight_moved)


func _physics_process(_delta: float) -> void:
	if _sync.has_trainer():
		return
	var direction := Input.get_vector("ui_left", "ui_right", "ui_up", "ui_down")
	direction += Vector2(_get_key_axis(KEY_A, KEY_D), _get_key_axis(KEY_W, KEY_S))
	if direction:
		$Hud.controller.heuristic = "human"
	if $Hud.controller.heuristic == "human":
		_body.steering = direction.limit_length().rotated(-$Camera.yaw)


func _unhandled_key_input(event: InputEvent) -> void:
	if event.is_action_pressed("ui_focus_next"):
		_resume_policy()
		_follow_arena((_arena_index + 1) % _arenas.size())
	elif event.is_pressed() and not event.is_echo() and event.keycode == KEY_F:
		_sync.speed = 1.0 if _sync.speed > 1.0 else 8.0
	elif event.is_pressed() and event.keycode == KEY_P:
		_resume_policy()


func _resume_policy() -> void:
	if not _sync.has_trainer():
		_body.steering = Vector2.ZERO
		$Hud.controller.heuristic = "model" if _sync.policy_file else "human"


func _on_spotlight_moved(controller: Node) -> void:
	_follow_arena(_arenas.find(controller.get_parent().get_parent()))
	$Camera.snap_to_focus()


func _follow_arena(index: int) -> void:
	_arena_index = index
	_body = _arenas[index].get_node("Agent")
	$Camera.focus = _arenas[index].global_position
	$Hud.controller = _body.get_node("AIController3D")


static func _get_key_axis(negative: Key, positive: Key) -> float:
	return (
		float(Input.is_physical_key_pressed(positive))
		- float(Input.is_physical_key_pressed(negative))
	)
