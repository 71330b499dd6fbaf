@tool
extends EditorPlugin
## Adds the dock, the inspector's editors, the gizmos and the export plugin.

const SafeCostOverlay := preload("viewport/cost_overlay.gd")
const SafeExportPlugin := preload("export_plugin.gd")
const SafeGizmoPlugin := preload("viewport/gizmo_plugin.gd")
const SafeInspectorPlugin := preload("inspector/inspector_plugin.gd")

var _dock: Control
var _cost_overlay: SafeCostOverlay
var _export_plugin := SafeExportPlugin.new()
var _gizmo_plugin := SafeGizmoPlugin.new()
var _inspector_plugin := SafeInspectorPlugin.new()


func _enter_tree() -> void:
	_cost_overlay = SafeCostOverlay.new()
	_cost_overlay.visibility_changed.connect(update_overlays)
	add_child(_cost_overlay)
	_dock = load("res://addons/safe_rl/editor/dock/dock.tscn").instantiate()
	_dock.cost_overlay = _cost_overlay
	add_control_to_bottom_panel(_dock, "Safe RL")
	add_export_plugin(_export_plugin)
	add_inspector_plugin(_inspector_plugin)
	add_node_3d_gizmo_plugin(_gizmo_plugin)
	set_force_draw_over_forwarding_enabled()
	scene_changed.connect(_dock.on_scene_changed.unbind(1))
	scene_saved.connect(_dock.on_project_changed.unbind(1))
	resource_saved.connect(_dock.on_project_changed.unbind(1))
	EditorInterface.get_inspector().property_edited.connect(_update_gizmos.unbind(1))
	get_undo_redo().version_changed.connect(_update_gizmos)


func _exit_tree() -> void:
	remove_node_3d_gizmo_plugin(_gizmo_plugin)
	remove_inspector_plugin(_inspector_plugin)
	remove_export_plugin(_export_plugin)
	remove_control_from_bottom_panel(_dock)
	_dock.free()


func _forward_canvas_force_draw_over_viewport(overlay: Control) -> void:
	var to_screen := EditorInterface.get_editor_viewport_2d().global_canvas_transform
	_cost_overlay.draw_2d(overlay, to_screen)
	for node in EditorInterface.get_selection().get_selected_nodes():
		SafeGizmoPlugin.draw_2d(node, overlay, to_screen)


func _update_gizmos() -> void:
	update_overlays()
	for node in EditorInterface.get_selection().get_selected_nodes():
		if node is Node3D:
			node.update_gizmos()
