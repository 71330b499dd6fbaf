extends RefCounted
## Overrides methods of one node at run time, without changing its script's file.

static var _scripts: Dictionary[String, GDScript] = {}


## Gives [param node] a subclass of its script, with the methods in [param source]. Call it before
## the node is ready. Its variables keep their values.
static func extend_script(node: Node, source: String) -> void:
	var base: Script = node.get_script()
	var source_code := "extends %s\n%s" % [JSON.stringify(base.resource_path), source]
	if source_code not in _scripts:
		_scripts[source_code] = GDScript.new()
		_scripts[source_code].source_code = source_code
		_scripts[source_code].reload()
	var values := {}
	for property in base.get_script_property_list():
		if property["usage"] & PROPERTY_USAGE_SCRIPT_VARIABLE:
			values[property["name"]] = node.get(property["name"])
	node.set_script(_scripts[source_code])
	for property_name: String in values:
		if not is_same(node.get(property_name), values[property_name]):
			node.set(property_name, values[property_name])
