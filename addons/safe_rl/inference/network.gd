extends RefCounted
## A multilayer perceptron in 4×4 blocks. One Projection × Vector4 performs 16 multiplications in
## native code, at the cost of one GDScript operation.

var _input_count: int
var _output_count: int
var _clip: float
var _is_tanh: bool
var _mean: PackedVector4Array
var _gain: PackedVector4Array
## Empty if the policy file has no sharpening.
var _sharpening_mean: PackedVector4Array
var _sharpening_gain: PackedVector4Array
var _sharpening_clip: float
## Each layer's blocks, in the order that [method _apply_layer] reads them: for each group of four
## input vectors, four blocks for each output vector.
var _weights: Array[Array] = []
var _biases: Array[PackedVector4Array] = []


## [param data] is a validated policy file.
func _init(data: Dictionary) -> void:
	var normalisation: Dictionary = data["normalisation"]
	_input_count = normalisation["mean"].size()
	_output_count = data["layers"][-1]["bias"].size()
	_clip = normalisation["clip"]
	_is_tanh = data["activation"] == "tanh"
	_mean = _pack_vectors(normalisation["mean"])
	_gain = _pack_vectors(normalisation["gain"])
	if data.get("sharpening"):
		_sharpening_mean = _pack_vectors(data["sharpening"]["mean"])
		_sharpening_gain = _pack_vectors(data["sharpening"]["gain"])
		_sharpening_clip = data["sharpening"]["clip"]
	for layer: Dictionary in data["layers"]:
		var rows: Array = layer["weight"]
		_weights.append(
			_pack_blocks(rows.map(_pad_row) if _sharpening_mean and _weights.is_empty() else rows)
		)
		_biases.append(_pack_vectors(layer["bias"]))


## Returns an empty array if [param values] has the wrong length or a non-finite value.
func compute_outputs(values: PackedFloat32Array) -> PackedFloat32Array:
	var result := PackedFloat32Array()
	if values.size() != _input_count:
		return result
	var x := _pack_vectors(values)
	var vector_count := x.size()
	x.resize(vector_count + 2 * _sharpening_mean.size())
	for index in _sharpening_mean.size():
		var power := (x[index] - _sharpening_mean[index]) * _sharpening_gain[index]
		power = power.clampf(-_sharpening_clip, _sharpening_clip)
		power *= power * power * power
		x[vector_count + index] = power
		x[2 * vector_count + index] = power * power * power * power
	for index in vector_count:
		if not x[index].is_finite():
			return result
		x[index] = ((x[index] - _mean[index]) * _gain[index]).clampf(-_clip, _clip)
	for layer in _biases.size():
		var lower_bound := 0.0 if layer > 0 and not _is_tanh else -INF
		if layer > 0 and _is_tanh:
			for index in x.size():
				var v := x[index]
				x[index] = Vector4(tanh(v.x), tanh(v.y), tanh(v.z), tanh(v.w))
		x = _apply_layer(_weights[layer], _biases[layer].duplicate(), x, lower_bound)
	for vector in x:
		if not vector.is_finite():
			return PackedFloat32Array()
		result.append_array([vector.x, vector.y, vector.z, vector.w])
	result.resize(_output_count)
	return result


## Pads each of the three parts of a sharpened first layer's row to a multiple of 4.
func _pad_row(row: Array) -> Array:
	var padded := []
	for start in range(0, row.size(), _input_count):
		padded += (
			row.slice(start, start + _input_count)
			+ [0.0, 0.0, 0.0].slice(0, posmod(-_input_count, 4))
		)
	return padded


## Adds w·max(x, lower_bound) to y. Applying the ReLU here saves a loop.
static func _apply_layer(
	w: Array[Projection], y: PackedVector4Array, x: PackedVector4Array, lower_bound: float
) -> PackedVector4Array:
	while x.size() % 4:
		x.append(Vector4.ZERO)
	var offset := 0
	for first_index in range(0, x.size(), 4):
		var a := x[first_index].maxf(lower_bound)
		var b := x[first_index + 1].maxf(lower_bound)
		var c := x[first_index + 2].maxf(lower_bound)
		var d := x[first_index + 3].maxf(lower_bound)
		for index in y.size():
			y[index] += w[offset] * a + w[offset + 1] * b + w[offset + 2] * c + w[offset + 3] * d
			offset += 4
	return y


static func _pack_vectors(values: PackedFloat32Array) -> PackedVector4Array:
	var padded := values + PackedFloat32Array([0.0, 0.0, 0.0])
	var vectors := PackedVector4Array()
	for offset in range(0, values.size(), 4):
		vectors.append(
			Vector4(padded[offset], padded[offset + 1], padded[offset + 2], padded[offset + 3])
		)
	return vectors


static func _pack_blocks(rows: Array) -> Array[Projection]:
	var blocks: Array[Projection] = []
	for first_index in range(0, rows[0].size(), 16):
		for first_row in range(0, rows.size(), 4):
			for first_column in range(first_index, first_index + 16, 4):
				var block := Projection.ZERO
				for row in mini(4, rows.size() - first_row):
					for column in mini(4, rows[0].size() - first_column):
						block[column][row] = rows[first_row + row][first_column + column]
				blocks.append(block)
	return blocks
