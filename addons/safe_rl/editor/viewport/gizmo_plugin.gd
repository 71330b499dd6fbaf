@tool
extends EditorNode3DGizmoPlugin
## Draws the gizmo of a selected lidar or cost node, in the 3D viewport or over the 2D one.

const SafeGizmoShapes := preload("gizmo_shapes.gd")


func _get_gizmo_name() -> String:
	return "Safe RL"


func _has_gizmo(node: Node3D) -> bool:
	return SafeGizmoShapes.is_lidar(node) or SafeGizmoShapes.is_cost_node(node)


func _redraw(gizmo: EditorNode3DGizmo) -> void:
	gizmo.clear()
	var node := gizmo.get_node_3d()
	if node not in EditorInterface.get_selection().get_selected_nodes():
		return
	var lines := PackedVector3Array()
	for shape in SafeGizmoShapes.list_shapes(node):
		for point in shape.segments:
			lines.append(node.to_local(shape.anchor.global_position + Vector3(point.x, 0, point.y)))
	var material := StandardMaterial3D.new()
	material.shading_mode = BaseMaterial3D.SHADING_MODE_UNSHADED
	material.vertex_color_use_as_albedo = true
	material.no_depth_test = true
	gizmo.add_lines(lines, material, false, SafeGizmoShapes.get_color(node))


## [param to_screen] converts the scene's global coordinates to those of [param overlay].
static func draw_2d(node: Node, overlay: Control, to_screen: Transform2D) -> void:
	if node is not Node2D or not node.is_inside_tree():
		return
	var color := SafeGizmoShapes.get_color(node)
	var font := overlay.get_theme_default_font()
	var font_size := overlay.get_theme_default_font_size()
	for shape in SafeGizmoShapes.list_shapes(node):
		var transform := to_screen.translated_local(shape.anchor.global_position)
		if shape.segments:
			overlay.draw_multiline(transform * shape.segments, color)
		var position := transform.origin + Vector2.ONE * font_size * 1.5
		overlay.draw_string_outline(font, position, shape.caption, 0, -1, font_size, 4, Color.BLACK)
		overlay.draw_string(font, position, shape.caption, 0, -1, font_size, Color.WHITE)
