extends SceneTree
## Prints the costs of each scene of --scenes. Each episode runs alone, in a new arena, with no
## controller and no SafeSync. The burner, whose timers outlast an episode, then plays the same
## ticks without a pause.

signal tick_began

const Arena := preload("cases/generated.gd")


func _initialize() -> void:
	for scene: Dictionary in Arena.load_scenes():
		var episodes := []
		for episode_index in SafeArgs.integer("episodes", 1):
			episodes.append(await _play_episode(scene, episode_index))
		await _play_burner(scene, episodes)
		print(JSON.stringify(episodes))
	quit()


func _play_burner(scene: Dictionary, episodes: Array) -> void:
	var burner := Arena.create_burner(scene["burner"])
	# Like a sync node's, this handler runs before any function that awaits the frame.
	physics_frame.connect(tick_began.emit)
	# Tweens are the last part of a frame, so the burner starts with a whole one.
	await process_frame
	await create_tween().tween_interval(0.0).finished
	root.add_child(burner)
	await tick_began
	for costs: Dictionary in episodes:
		var charge := func() -> void: costs["burner"] = costs.get("burner", 0.0) + 1.0
		burner.charged.connect(charge)
		for _tick: int in int(costs["ticks"]):
			await tick_began
		burner.charged.disconnect(charge)
		burner.on_episode_ended()
	physics_frame.disconnect(tick_began.emit)
	burner.free()


func _play_episode(scene: Dictionary, episode_index: int) -> Dictionary:
	var costs := {"reset": 1.0}
	await process_frame
	var arena := Arena.new()
	arena.scene = scene
	arena.episode_index = episode_index
	arena.ledger = costs
	arena.set_meta("index", 0)
	root.add_child(arena)
	while not arena.is_done:
		await physics_frame
	# An Area's signal for the last tick arrives after one more physics step.
	arena.set_physics_process(false)
	await physics_frame
	arena.free()
	return costs
