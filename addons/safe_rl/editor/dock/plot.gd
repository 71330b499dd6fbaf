@tool
extends Control
## Plots one metric over the run, with its latest value and a dashed line at the budget, if any.

const SafeBudgetFormat := preload("../../costs/budget_format.gd")

const MAX_POINTS := 1000
## In multiples of the font size, like AXIS_WIDTH.
const MIN_SIZE := Vector2(15.0, 8.0)
const AXIS_WIDTH := 2.8

var title := ""
var suffix := ""
var unit := "per_episode"
## The y axis is linear up to the budget and logarithmic above it, where costs are early in
## training.
var budget := NAN
## The step count at the right edge. It can change while a run decides how long to train.
var total_steps := 1.0

var _points := PackedVector2Array()


func _get_minimum_size() -> Vector2:
	return get_theme_default_font_size() * MIN_SIZE


func _draw() -> void:
	var font_size := get_theme_default_font_size()
	var latest_text := SafeBudgetFormat.format_value(_points[-1].y if _points else null, unit)
	var heading := "%s  %s%s" % [title, latest_text, suffix]
	var color := get_theme_color("font_color", "Editor")
	draw_string(
		get_theme_default_font(), Vector2(0.0, font_size), heading, 0, size.x, font_size, color
	)
	var area := Rect2(Vector2.ZERO, size).grow_individual(
		-AXIS_WIDTH * font_size, -1.7 * font_size, -font_size, -1.2 * font_size
	)
	var low := 0.0
	var high := 1e-12 if is_nan(budget) else maxf(1e-12, 1.5 * budget)
	for point in _points:
		low = minf(low, point.y)
		high = maxf(high, point.y)
	if unit != "per_episode":
		high = minf(high, 1.0)
	var to_screen := func(point: Vector2) -> Vector2:
		var y := inverse_lerp(_scale_value(high), _scale_value(low), _scale_value(point.y))
		return area.position + area.size * Vector2(point.x / total_steps, y)
	draw_rect(area, Color(color, 0.06))
	var axis_color := Color(color, 0.7)
	var baseline := size.y - area.end.y - 0.2 * font_size
	var x_axis := Rect2(area.position.x, area.end.y + baseline, area.size.x, 0.0)
	_draw_label("0", x_axis, HORIZONTAL_ALIGNMENT_LEFT, axis_color)
	_draw_label(format_steps(total_steps), x_axis, HORIZONTAL_ALIGNMENT_RIGHT, axis_color)
	var tick_colors := {low: axis_color, high if high > 1e-12 else low: axis_color}
	if not is_nan(budget):
		tick_colors[budget] = get_theme_color("error_color", "Editor")
		var start: Vector2 = to_screen.call(Vector2(0.0, budget))
		draw_dashed_line(start, Vector2(area.end.x, start.y), tick_colors[budget], 1.0, 4.0)
	for value: float in tick_colors:
		var y: float = to_screen.call(Vector2(0.0, value)).y + 0.3 * font_size
		var y_axis := Rect2(0.0, y, area.position.x - 0.3 * font_size, 0.0)
		var text := SafeBudgetFormat.format_value(value, unit)
		_draw_label(text, y_axis, HORIZONTAL_ALIGNMENT_RIGHT, tick_colors[value])
	if _points.size() > 1:
		var line_color := get_theme_color("accent_color", "Editor")
		draw_polyline(Array(_points).map(to_screen), line_color, 0.1 * font_size, true)


static func format_steps(steps: float) -> String:
	if steps >= 1e6:
		return SafeBudgetFormat.format_value(steps / 1e6) + "M steps"
	return SafeBudgetFormat.format_value(steps / 1e3) + "k steps"


## A null [param value] is skipped.
func add_point(steps: float, value: Variant) -> void:
	if value == null:
		return
	if _points.size() > 1 and _points[-1].x - _points[-2].x < total_steps / MAX_POINTS:
		_points.resize(_points.size() - 1)
	_points.append(Vector2(steps, value))
	queue_redraw()


## The top of [param box] is the text's baseline.
func _draw_label(text: String, box: Rect2, alignment: HorizontalAlignment, color: Color) -> void:
	var font_size := roundi(0.8 * get_theme_default_font_size())
	var font := get_theme_default_font()
	draw_string(font, box.position, text, alignment, box.size.x, font_size, color)


func _scale_value(value: float) -> float:
	return budget * (1.0 + log(value / budget)) if budget > 0.0 and value > budget else value
