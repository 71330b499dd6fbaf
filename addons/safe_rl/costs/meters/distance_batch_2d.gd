extends "batch.gd"

const SafeGroupIndex := preload("../../sensors/group_index.gd")

var _bodies: Array[Node2D] = []
var _others: Array[Array] = []
var _min_distances := PackedFloat64Array()
## [member SafeGroupIndex.polled_version] when each row's others were found.
var _versions := PackedInt64Array()


func _init() -> void:
	_columns += [_bodies, _others, _min_distances, _versions]


func measure_rows(first_row: int, end_row: int) -> void:
	var version := SafeGroupIndex.polled_version
	for row in range(first_row, end_row):
		if _versions[row] != version:
			_others[row] = meters[row].find_others()
			_versions[row] = version
		var position := _bodies[row].get_global_position()
		for other: Node2D in _others[row]:
			if position.distance_to(other.get_global_position()) < _min_distances[row]:
				meters[row].violation_found.emit(meters[row].cost_node, 1.0)
				break


func _load_row(meter: SafeMeter) -> void:
	_bodies[meter.row] = meter.body
	_min_distances[meter.row] = meter.cost_node.distance
	_versions[meter.row] = -1
