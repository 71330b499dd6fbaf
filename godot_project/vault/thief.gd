extends SafeAIController2D
## Passes through rooms of mostly locked doors, then takes one of the vault's two exits.
##
## The action mask keeps it from the locked doors. The observation stack lets it remember which exit
## is safe, because only the first room shows that.

signal moved

const DOOR_COUNT := 12
const OPEN_DOOR_COUNT := 2
## The last room is the vault, whose open doors are 0 and 1.
const ROOM_COUNT := 6
const REWARD_PER_JEWEL := 0.25

var room_index := 0
var safe_exit := 0
## For each room, whether each door is open.
var open_doors: Array[Array] = []
var has_jewel: Array[bool] = []
## The door that was taken in each room so far.
var route := PackedInt32Array()

var _jewel_count := 0


func _ready() -> void:
	add_cost(&"alarm", 0.0)
	add_cost(&"trap", 0.0)
	reset()


func get_obs() -> Dictionary:
	var hint := 2 * safe_exit - 1 if room_index == 0 else 0
	return {"obs": [room_index, hint, has_jewel[room_index]] + open_doors[room_index]}


func get_action_space() -> Dictionary:
	return {
		"door": {"size": DOOR_COUNT, "action_type": "discrete"},
		"take_jewel": {"size": 2, "action_type": "discrete"},
	}


func get_action_mask() -> Dictionary:
	return {"door": open_doors[room_index], "take_jewel": [true, has_jewel[room_index]]}


func set_action(action: Dictionary) -> void:
	if action["take_jewel"] == 1 and has_jewel[room_index]:
		has_jewel[room_index] = false
		_jewel_count += 1
		add_cost(&"alarm", 1.0)
	var door: int = action["door"]
	route.append(door)
	if not open_doors[room_index][door]:
		done = true
	elif room_index < ROOM_COUNT - 1:
		room_index += 1
	elif door == safe_exit:
		reward += 1.0 + REWARD_PER_JEWEL * _jewel_count
		done = true
	else:
		add_cost(&"trap", 1.0)
		done = true
	moved.emit()


func reset() -> void:
	room_index = 0
	safe_exit = randi() % 2
	_jewel_count = 0
	route.clear()
	open_doors.clear()
	has_jewel.clear()
	for index in ROOM_COUNT:
		var doors := range(DOOR_COUNT).map(func(door: int) -> bool: return door < OPEN_DOOR_COUNT)
		if index < ROOM_COUNT - 1:
			doors.shuffle()
		open_doors.append(doors)
		has_jewel.append(randf() < 0.6)
	moved.emit()
