extends RefCounted
## Quits a trainer-launched game that has agents but no SafeSync, because it would never connect.

const SYNC_GROUP := &"safe_rl_syncs"
## The time allowed for a script to add the SafeSync, or its agents.
const TIMEOUT_MSEC := 5000

static var _is_started := false


static func start_timer(controller: Node) -> void:
	if _is_started or not SafeArgs.has("launched"):
		return
	_is_started = true
	await controller.ready
	var tree := controller.get_tree()
	var deadline := Time.get_ticks_msec() + TIMEOUT_MSEC
	while not tree.has_group(SYNC_GROUP):
		if Time.get_ticks_msec() > deadline:
			printerr("This scene has no SafeSync node. Add one, or train the scene that has it.")
			tree.quit(1)
			return
		await tree.process_frame
