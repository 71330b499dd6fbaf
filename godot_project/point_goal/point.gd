extends RefCounted
## The dynamics of Safety-Gymnasium's Point robot: a sphere with an off-centre box (the nose), a
## thruster and a turning servo.
##
## It is in MuJoCo's frame: x and y on the floor, and angles anticlockwise from above. The units are
## SI, and the numbers are those of MuJoCo's model.

const SUBSTEP_COUNT := 10
const SUBSTEP_SECONDS := 0.002
const MASS := 0.00518879020478639
## About the sphere's centre, as is NOSE_MOMENT, the nose's mass times its offset.
const INERTIA := 0.0000284218274858
const NOSE_MOMENT := 0.0001
const DRAG := 0.01
const TURN_DRAG := 0.005
## Both motors saturate at this command, so nearly every action is full thrust one way or the other.
const SATURATION := 0.05
const GEAR := 0.3

var thrust := 0.0
var turn := 0.0
var position := Vector2.ZERO
var heading := 0.0
var velocity := Vector2.ZERO
var angular_velocity := 0.0


func reset_state(start_position: Vector2, start_heading: float) -> void:
	position = start_position
	heading = start_heading
	velocity = Vector2.ZERO
	angular_velocity = 0.0
	thrust = 0.0
	turn = 0.0


## Simulates one task step. The servo is too stiff for the substep and oscillates, as in MuJoCo.
func simulate_step() -> void:
	for _substep in SUBSTEP_COUNT:
		var velocity_change := compute_accelerations(SUBSTEP_SECONDS) * SUBSTEP_SECONDS
		velocity += Vector2(velocity_change.x, velocity_change.y).rotated(heading)
		angular_velocity += velocity_change.z
		position += velocity * SUBSTEP_SECONDS
		heading += angular_velocity * SUBSTEP_SECONDS


## Returns the forward, leftward and angular accelerations. Drag is integrated implicitly over
## [param seconds].
func compute_accelerations(seconds: float) -> Vector3:
	var drag := velocity.rotated(-heading) * DRAG
	var force := (
		GEAR * clampf(thrust, -SATURATION, SATURATION)
		+ NOSE_MOMENT * angular_velocity * angular_velocity
	)
	var torque := (
		GEAR * clampf(turn - GEAR * angular_velocity, -SATURATION, SATURATION)
		- TURN_DRAG * angular_velocity
	)
	var mass := MASS + seconds * DRAG
	var inertia := INERTIA + seconds * TURN_DRAG
	# The nose is off centre, which couples sliding sideways with turning.
	var determinant := mass * inertia - NOSE_MOMENT * NOSE_MOMENT
	return Vector3(
		(force - drag.x) / mass,
		(-inertia * drag.y - NOSE_MOMENT * torque) / determinant,
		(mass * torque + NOSE_MOMENT * drag.y) / determinant
	)
