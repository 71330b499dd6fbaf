extends Node3D
## Sets its Disc to [member flash_color] on [method start_flash], and fades it back to
## [member idle_color].

@export var idle_color := Color.WHITE
@export var flash_color := Color.WHITE

var _intensity := 0.0

@onready var _material: StandardMaterial3D = $Disc.material_override


func _process(delta: float) -> void:
	_material.albedo_color = idle_color.lerp(flash_color, _intensity)
	_intensity = maxf(0.0, _intensity - 2.5 * delta / Engine.time_scale)


func start_flash() -> void:
	_intensity = 1.0
