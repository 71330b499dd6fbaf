@tool
extends RefCounted
## The editor theme's colour and icon for each verdict.

const COLOR_NAMES: Dictionary[String, StringName] = {
	"within": &"success_color",
	"undecided": &"warning_color",
	"over": &"error_color",
	"damaged": &"error_color",
}
const ICON_NAMES: Dictionary[String, StringName] = {
	"within": &"StatusSuccess",
	"undecided": &"StatusWarning",
	"over": &"StatusError",
	"damaged": &"FileBroken",
	"stale": &"History",
}


static func get_color(verdict: String) -> Color:
	var color_name: StringName = COLOR_NAMES.get(verdict, &"font_color")
	return EditorInterface.get_editor_theme().get_color(color_name, &"Editor")


static func get_icon(verdict: String) -> Texture2D:
	var icon_name: StringName = ICON_NAMES.get(verdict, &"Pause")
	return EditorInterface.get_editor_theme().get_icon(icon_name, &"EditorIcons")
