extends RefCounted
## Validates parsed JSON before use. In a release build, a value of the wrong type can cause a
## crash.

const MAX_FLOAT32 := 3.4e38


## [param schema] is a Variant type, a Dictionary with the schema of each required key, or an Array
## whose one element is the schema of every item. [constant TYPE_FLOAT] matches any number in the
## float32 range.
static func matches_schema(value: Variant, schema: Variant) -> bool:
	if schema is Dictionary:
		return (
			value is Dictionary
			and schema.keys().all(
				func(key: String) -> bool: return matches_schema(value.get(key), schema[key])
			)
		)
	if schema is Array:
		return value is Array and value.all(matches_schema.bind(schema[0]))
	if schema == TYPE_FLOAT:
		return (value is float or value is int) and absf(value) <= MAX_FLOAT32
	return typeof(value) == schema
