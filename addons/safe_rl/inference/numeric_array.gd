extends RefCounted
## Converts the values that a controller's [code]get_obs()[/code] returns to typed arrays.


## Returns an empty array unless [param values] is an array of numbers, or a hex string with
## [param is_image]. A direct cast would convert null to 0.
static func convert_values(values: Variant, is_image := false) -> Variant:
	if is_image and values is String:
		return values.hex_decode()
	if typeof(values) < TYPE_ARRAY:
		return []
	# The typed constructor takes only some kinds of packed array.
	return Array(Array(values), TYPE_INT if is_image else TYPE_FLOAT, &"", null)
