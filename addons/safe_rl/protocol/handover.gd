extends RefCounted
## Keeps a trainer's connection while the scene reloads, for the next SafeSync to claim.

const SafeTrainerConnection := preload("trainer_connection.gd")

## A reloaded scene enters the tree in the next frame, and may then add its SafeSync.
const TIMEOUT_FRAMES := 4

static var _pending: RefCounted

var _connection: SafeTrainerConnection
var _remaining_frames := TIMEOUT_FRAMES


## Returns the connection that is waiting, or null.
static func claim_pending() -> SafeTrainerConnection:
	var handover := _pending
	_pending = null
	return handover._connection if handover else null


func _init(connection: SafeTrainerConnection) -> void:
	_connection = connection


## The error is deferred, so that a game that is quitting, and has no next frame, reports none.
func await_successor(tree: SceneTree) -> void:
	_pending = self
	tree.process_frame.connect(_on_process_frame)


func _on_process_frame() -> void:
	_remaining_frames -= 1
	if _remaining_frames > 0:
		return
	var message := (
		"SafeSync left the scene tree during training: it was freed, or the scene changed. "
		+ "Set `done` instead, and restore the initial state in reset()."
	)
	_connection.socket.send_json({"type": "error", "message": message})
	_connection.socket.close()
	if SafeArgs.has("launched"):
		Engine.get_main_loop().quit(1)
	_pending = null
