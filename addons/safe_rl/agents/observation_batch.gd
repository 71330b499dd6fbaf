extends RefCounted
## A batch of observations, with one flat array for each observation name.

const SafeAgent := preload("agent.gd")
const SafeCameraRenderer := preload("../sensors/camera_renderer.gd")
const SafeNumericArray := preload("../inference/numeric_array.gd")
const SafeSpaces := preload("spaces.gd")

var row_count := 0
## A PackedFloat32Array for each vector, and a PackedByteArray for each image.
var columns := []

var _spaces: SafeSpaces


func _init(spaces: SafeSpaces) -> void:
	_spaces = spaces
	for is_image in spaces.obs_is_image:
		if is_image:
			columns.append(PackedByteArray())
		else:
			columns.append(PackedFloat32Array())


## [param is_final] is true for the last observation of an episode.
func add_rows(agents: Array[SafeAgent], is_final := false) -> void:
	row_count += agents.size()
	var names := _spaces.obs_names
	var sizes := _spaces.obs_sizes
	var is_image := _spaces.obs_is_image
	var column_count := columns.size()
	if true in is_image:
		SafeCameraRenderer.render_frame(agents.size(), is_final)
	var is_extended := _spaces.is_obs_extended
	for agent in agents:
		var observation: Dictionary = (
			agent.observer.collect_observation(not is_final)
			if is_extended
			else agent.controller.get_obs()
		)
		for index in column_count:
			var values: Variant = observation.get(names[index])
			if values is PackedFloat32Array and not is_image[index]:
				# The fast path: typed calls take half the time.
				var floats: PackedFloat32Array = values
				var column: PackedFloat32Array = columns[index]
				if floats.size() == sizes[index]:
					column.append_array(floats)
					continue
			_add_converted(index, values, agent)


## Appends a row for a slot with no agent: zeros, and a mask that allows every choice.
func add_placeholder_row() -> void:
	row_count += 1
	for index in columns.size():
		var entry: Dictionary = _spaces.observation_space[_spaces.obs_names[index]]
		var values: Variant = columns[index].slice(0, 0)
		values.resize(_spaces.obs_sizes[index])
		values.fill(int(entry.has("is_mask")))
		columns[index].append_array(values)


## Appends [param row] of the batch [param source].
func copy_row(source: RefCounted, row: int) -> void:
	row_count += 1
	for index in columns.size():
		var size := _spaces.obs_sizes[index]
		columns[index].append_array(source.columns[index].slice(row * size, (row + 1) * size))


## Returns the godot-rl format: a dictionary for each agent, with images as hex strings.
func to_dictionaries() -> Array[Dictionary]:
	var result: Array[Dictionary] = []
	for row in row_count:
		var observation := {}
		for index in columns.size():
			var size := _spaces.obs_sizes[index]
			var values: Variant = columns[index].slice(row * size, (row + 1) * size)
			if values is PackedByteArray:
				values = values.hex_encode()
			observation[_spaces.obs_names[index]] = values
		result.append(observation)
	return result


## Returns the observations in [param row], concatenated in declared order.
func get_row(row: int) -> PackedFloat32Array:
	var values := PackedFloat32Array()
	for index in columns.size():
		var size := _spaces.obs_sizes[index]
		values.append_array(columns[index].slice(row * size, (row + 1) * size))
	return values


func _add_converted(index: int, raw_values: Variant, agent: SafeAgent) -> void:
	var values: Variant = raw_values
	if typeof(values) != typeof(columns[index]):
		values = SafeNumericArray.convert_values(values, _spaces.obs_is_image[index])
	if values is PackedByteArray and _spaces.obs_is_image[index]:
		values = SafeCameraRenderer.remove_alpha(values, _spaces.obs_sizes[index])
	columns[index].append_array(values)
	if len(values) != _spaces.obs_sizes[index]:
		var template := 'must return an array of %d numbers as "%s" from every get_obs(), but got %s.'
		var arguments := [
			_spaces.obs_sizes[index], _spaces.obs_names[index], str(raw_values).left(200)
		]
		agent.report_error(template % arguments)
