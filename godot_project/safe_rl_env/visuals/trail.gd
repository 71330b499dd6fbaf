extends MeshInstance3D
## A fading ribbon along the agent's recent path, red where a cost was charged.

const MAX_POINTS := 70
const TICKS_PER_POINT := 3
const HALF_WIDTH := 0.08
const DEFAULT_COLOR := Color(0.35, 0.8, 1.0)
const COST_COLOR := Color(1.0, 0.25, 0.2)

var _points: Array[Vector3] = []
var _colors: Array[Color] = []
var _last_cost := 0.0

@onready var _body: Node3D = get_node("../..")
@onready var _controller: SafeAIController3D = _body.get_node("AIController3D")


func _ready() -> void:
	mesh = ImmediateMesh.new()
	global_transform = Transform3D.IDENTITY
	_body.get_parent().layout_changed.connect(_clear_points)


func _physics_process(_delta: float) -> void:
	if Engine.get_physics_frames() % TICKS_PER_POINT != 0:
		return
	_points.append(_body.global_position + Vector3.UP * 0.09)
	_colors.append(COST_COLOR if _controller.episode_cost > _last_cost else DEFAULT_COLOR)
	_last_cost = _controller.episode_cost
	if _points.size() > MAX_POINTS:
		_points.pop_front()
		_colors.pop_front()


func _process(_delta: float) -> void:
	var ribbon := mesh as ImmediateMesh
	ribbon.clear_surfaces()
	if _points.size() < 3:
		return
	ribbon.surface_begin(Mesh.PRIMITIVE_TRIANGLE_STRIP)
	for index in range(1, _points.size()):
		var side := (_points[index] - _points[index - 1]).cross(Vector3.UP).normalized()
		ribbon.surface_set_color(Color(_colors[index], sqrt(float(index) / _points.size())))
		ribbon.surface_add_vertex(_points[index] + side * HALF_WIDTH)
		ribbon.surface_add_vertex(_points[index] - side * HALF_WIDTH)
	ribbon.surface_end()


func _clear_points() -> void:
	_points.clear()
	_colors.clear()
