extends RefCounted
## Finds the policies in a file that holds several budget presets, or several policy names.
##
## A file is one entry, or has an entry for each name in [code]policies[/code]. An entry is the
## default preset's policy, with the other presets' policies in [code]presets[/code].

const DEFAULT_PRESET := "default"


## Returns the data of each policy in [param content].
static func list_policies(content: Variant) -> Array:
	var policies := []
	var entries := _get_children(content, "policies")
	for entry: Variant in entries.values() if entries else [content]:
		policies.append_array(_get_presets(entry).values())
	return policies


## Whether [param content] has a policy for the controllers that have [param policy_name].
static func has_policy_name(content: Variant, policy_name: String) -> bool:
	var entries := _get_children(content, "policies")
	if entries:
		return policy_name in entries
	var trained_name: Variant = content.get("policy_name") if content is Dictionary else null
	return trained_name is not String or trained_name == policy_name


## Returns the data of each of [param policy_name]'s presets, by name. An unknown name has none.
static func get_presets(content: Variant, policy_name: String) -> Dictionary:
	var entries := _get_children(content, "policies")
	if entries.is_empty():
		return _get_presets(content)
	return _get_presets(entries[policy_name]) if policy_name in entries else {}


## Completes the sentence "The policy file …" for a [param preset] that [method get_presets] lacks.
static func describe_missing(content: Variant, policy_name: String, preset: String) -> String:
	var presets := get_presets(content, policy_name)
	if presets:
		return 'has no budget preset "%s". It has: %s' % [preset, ", ".join(presets.keys())]
	var names := _get_children(content, "policies").keys()
	return 'has no policy for the policy_name "%s". It has: %s' % [policy_name, ", ".join(names)]


static func _get_presets(entry: Variant) -> Dictionary:
	return {DEFAULT_PRESET: entry}.merged(_get_children(entry, "presets"))


static func _get_children(entry: Variant, key: String) -> Dictionary:
	return entry[key] if entry is Dictionary and entry.get(key) is Dictionary else {}
