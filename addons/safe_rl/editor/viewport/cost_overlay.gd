@tool
extends MeshInstance3D
## Marks the positions at which an audit charged each cost, over the edited scene's first arena.
##
## It is outside the edited scene, whose 3D world it shares. 2D positions are drawn by
## [method draw_2d].

const SafeArenas := preload("../../physics/arenas.gd")
const SafeSceneScan := preload("../scene_scan.gd")

const COLORS: Array[Color] = [
	Color("ffb000"), Color("e040e0"), Color("20c0f0"), Color("60d040"), Color("f06050")
]
const MARKER_RADIUS := 3.0

## The markers' global positions, if the game is 2D.
var points_2d := PackedVector2Array()

var _colors_2d := PackedColorArray()


func _init() -> void:
	visible = false
	cast_shadow = SHADOW_CASTING_SETTING_OFF
	material_override = StandardMaterial3D.new()
	material_override.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	material_override.vertex_color_use_as_albedo = true
	material_override.vertex_color_is_srgb = true
	material_override.no_depth_test = true
	material_override.transparency = BaseMaterial3D.TRANSPARENCY_ALPHA
	material_override.use_point_size = true
	material_override.point_size = 2.0 * MARKER_RADIUS * EditorInterface.get_editor_scale()


static func get_color(cost_index: int) -> Color:
	return COLORS[cost_index % COLORS.size()]


## [param locations] has each cost's arena-local positions, as [x, y] or [x, y, z].
func show_locations(locations: Dictionary, scene: Node) -> void:
	var arena := _find_first_arena(scene)
	var surface := SurfaceTool.new()
	surface.begin(Mesh.PRIMITIVE_POINTS)
	points_2d.clear()
	_colors_2d.clear()
	for cost_index in locations.size():
		var color := Color(get_color(cost_index), 0.7)
		for values: Array in locations.values()[cost_index]:
			if values.size() == 2:
				var point := Vector2(values[0], values[1])
				points_2d.append(arena.to_global(point) if arena is Node2D else point)
				_colors_2d.append(color)
			else:
				var point := Vector3(values[0], values[1], values[2])
				surface.set_color(color)
				surface.add_vertex(arena.to_global(point) if arena is Node3D else point)
	mesh = surface.commit()
	show()


## [param to_screen] converts the scene's global coordinates to those of [param overlay].
func draw_2d(overlay: Control, to_screen: Transform2D) -> void:
	var radius := MARKER_RADIUS * EditorInterface.get_editor_scale()
	for index in points_2d.size() if visible else 0:
		overlay.draw_circle(to_screen * points_2d[index], radius, _colors_2d[index])


static func _find_first_arena(scene: Node) -> Node:
	var controllers := SafeSceneScan.list_nodes(scene).filter(SafeSceneScan.is_controller)
	if controllers.is_empty():
		return null
	# An agent's branch is its highest ancestor that contains no other agent.
	var branch: Node = controllers[0]
	while branch != scene and not controllers.slice(1).any(branch.get_parent().is_ancestor_of):
		branch = branch.get_parent()
	return SafeArenas.find_arena(controllers[0], branch)
