@tool
extends RefCounted
## Stores the observation and action sizes that the dock's Check measured, by controller script.
## The inspector cannot call a controller's methods, because its script does not run in the editor.

const SECTION := "safe_rl_interfaces"


static func store_interface(script: Script, interface: Dictionary) -> void:
	var entry := {"source_hash": script.source_code.hash(), "interface": interface}
	var settings := EditorInterface.get_editor_settings()
	settings.set_project_metadata(SECTION, script.resource_path, entry)


static func describe_interface(controller: Node) -> String:
	var script: Script = controller.get_script()
	var settings := EditorInterface.get_editor_settings()
	var entry: Dictionary = settings.get_project_metadata(SECTION, script.resource_path, {})
	if entry.get("source_hash") != script.source_code.hash():
		return "Press Check in the Safe RL panel to see this agent's observations and actions."
	return "At the last Check:\n" + format_interface(entry["interface"])


## [param interface] is that of [code]check --json[/code].
static func format_interface(interface: Dictionary) -> String:
	var observations := PackedStringArray()
	for observation: Dictionary in interface["observations"]:
		var sizes: Array = observation["size"].map(func(size: float) -> int: return int(size))
		observations.append("%s (%s)" % [observation["name"], "×".join(sizes)])
	var actions := PackedStringArray()
	for action: Dictionary in interface["actions"]:
		var kind := "choices" if action["action_type"] == "discrete" else "continuous"
		actions.append("%s (%d %s)" % [action["name"], action["size"], kind])
	return "Observations: %s.\nActions: %s." % [", ".join(observations), ", ".join(actions)]
