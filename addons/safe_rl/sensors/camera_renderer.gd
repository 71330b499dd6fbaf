extends RefCounted
## Renders only when images are observed, in a game that a trainer started for its cameras.

## Whether the trainer started this game with a window that exists only for its cameras.
static var is_enabled := SafeArgs.has("rendered")
## Set it when nodes may have moved since the engine last passed their transforms to the renderer.
static var has_stale_transforms := false

static var _rendered_tick := -1


## Whether an image observation of a game in [param tree] may come from the renderer.
static func has_camera(tree: SceneTree) -> bool:
	for type: String in ["SubViewport", "Camera2D", "Camera3D"]:
		if not tree.root.find_children("*", type, true, false).is_empty():
			return true
	return false


## Call before reading the images of [param agent_count] agents. The episodes that end on one
## tick share a frame, and the observations that follow their resets get a new one.
static func render_frame(agent_count := 1, is_final := false) -> void:
	if not is_enabled or (is_final and _rendered_tick == Engine.get_physics_frames()):
		return
	if _rendered_tick < 0:
		RenderingServer.render_loop_enabled = false
		_skip_unobserved_window(agent_count)
	_rendered_tick = Engine.get_physics_frames()
	if has_stale_transforms:
		has_stale_transforms = false
		Engine.get_main_loop().root.propagate_call(&"force_update_transform")
	RenderingServer.force_draw(false)


# The window has many times the pixels of all cameras. Several agents that each have a viewport do
# not observe it, but a viewport that updates only when visible needs the window to be drawn.
static func _skip_unobserved_window(agent_count: int) -> void:
	var tree: SceneTree = Engine.get_main_loop()
	var viewports := tree.root.find_children("*", "SubViewport", true, false)
	var needs_window := func(viewport: SubViewport) -> bool:
		return viewport.render_target_update_mode == SubViewport.UPDATE_WHEN_VISIBLE
	if agent_count < 2 or viewports.size() < agent_count or viewports.any(needs_window):
		return
	var window := tree.root.get_viewport_rid()
	RenderingServer.viewport_set_disable_3d(window, true)
	RenderingServer.viewport_set_size(window, 2, 2)


## Returns [param pixels] without its alpha channel, if that leaves [param expected_size] bytes.
## A viewport's image is RGB with Vulkan but RGBA with OpenGL, and godot-rl's camera declares RGB.
static func remove_alpha(pixels: PackedByteArray, expected_size: int) -> PackedByteArray:
	if pixels.size() * 3 != expected_size * 4:
		return pixels
	var image := Image.create_from_data(pixels.size() >> 2, 1, false, Image.FORMAT_RGBA8, pixels)
	image.convert(Image.FORMAT_RGB8)
	return image.get_data()
