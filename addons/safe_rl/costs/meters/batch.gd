@abstract
extends RefCounted
## Measures all meters of one kind in one loop, with a row for each meter.
##
## What every tick needs is in flat arrays, because reading it from each meter misses the CPU cache.
## The loop calls a meter only if it may have a violation. It is in 2D and 3D subclasses, because
## typed calls take half the time.

const SafeMeter := preload("meter.gd")

var meters: Array[SafeMeter] = []

## The arrays that have an element for each row.
var _columns: Array = [meters]
## The column of each body's position on the previous tick, or null.
var _position_column: Variant

## Measures the tick that just ran, for the rows from [param first_row] up to [param end_row].
@abstract func measure_rows(first_row: int, end_row: int) -> void

## Copies [param meter]'s settings to its row.
@abstract func _load_row(meter: SafeMeter) -> void


func add_meter(meter: SafeMeter) -> void:
	meter.row = meters.size()
	for column: Variant in _columns:
		column.resize(meter.row + 1)
	meters[meter.row] = meter
	meter.changed.connect(_load_row)


func remove_meter(meter: SafeMeter) -> void:
	meter.changed.disconnect(_load_row)
	var last_row := meters.size() - 1
	meters[last_row].row = meter.row
	for column: Variant in _columns:
		if meter.row != last_row:
			column[meter.row] = column[last_row]
		column.resize(last_row)


## Call it before [param meter] is first measured, and whenever its body has been placed.
func begin_episode(meter: SafeMeter) -> void:
	meter.begin_episode()
	_load_row(meter)
	_reset_history(meter)


func translate_history(meter: SafeMeter, offset: Variant) -> void:
	if _position_column != null:
		_position_column[meter.row] += offset


func _reset_history(meter: SafeMeter) -> void:
	if _position_column != null:
		_position_column[meter.row] = meter.body.global_position
