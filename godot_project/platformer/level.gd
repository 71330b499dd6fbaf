extends Node2D
## Varies the level at each reset, and tracks the coins that remain.
##
## The children of Sections exchange their positions at random, and are then displaced.
## Coins, platforms and spikes are found by group, so they can be added and moved in the editor.

const Enemy := preload("enemy.gd")

const COIN_RADIUS := 24.0

## The largest horizontal displacement of a section.
@export_custom(PROPERTY_HINT_NONE, "suffix:px") var section_jitter := 25.0
## The largest displacement of a platform within its section, on each axis.
@export_custom(PROPERTY_HINT_NONE, "suffix:px") var platform_jitter := Vector2(20.0, 10.0)

## In this node's frame and sorted by x, as are platform_positions and spike_positions.
var coin_positions := PackedVector2Array()
var platform_positions := PackedVector2Array()
var spike_positions := PackedVector2Array()

var _remaining_coins: Array[Node2D] = []
var _scene_positions: Dictionary[Node, Vector2] = {}

@onready var flag: Node2D = $Flag
@onready var enemy: Enemy = %Enemy
@onready var _sections := $Sections.get_children()
@onready var _coins := _find_group_members(&"coins")
@onready var _platforms := _find_group_members(&"platforms")
@onready var _spikes := _find_group_members(&"spikes")


func _ready() -> void:
	for node: Node2D in _sections:
		_scene_positions[node] = node.position
	for platform in _platforms:
		_scene_positions[platform] = platform.position


func randomize_layout() -> void:
	var indices := range(_sections.size())
	indices.shuffle()
	for index in _sections.size():
		_sections[index].position = _scene_positions[_sections[indices[index]]]
		_sections[index].position.x += randf_range(-section_jitter, section_jitter)
	for platform in _platforms:
		var jitter := Vector2(randf_range(-1.0, 1.0), randf_range(-1.0, 1.0)) * platform_jitter
		platform.position = _scene_positions[platform] + jitter
	enemy.start_patrol()
	for coin in _coins:
		coin.show()
	_remaining_coins = _sort_by_x(_coins)
	coin_positions = _get_positions(_remaining_coins)
	platform_positions = _get_positions(_sort_by_x(_platforms))
	spike_positions = _get_positions(_sort_by_x(_spikes))


## Removes the coins within COIN_RADIUS of [param player_position], and returns their count.
func collect_coins(player_position: Vector2) -> int:
	var collected_count := 0
	var index := coin_positions.bsearch(player_position + Vector2.LEFT * COIN_RADIUS)
	while index < coin_positions.size():
		var offset := coin_positions[index] - player_position
		if offset.x > COIN_RADIUS:
			break
		if offset.length() < COIN_RADIUS:
			coin_positions.remove_at(index)
			_remaining_coins.pop_at(index).hide()
			collected_count += 1
		else:
			index += 1
	return collected_count


func get_enemy_position() -> Vector2:
	return to_local(enemy.global_position)


func _find_group_members(group: StringName) -> Array[Node2D]:
	var members: Array[Node2D] = []
	for node in find_children("*", "Node2D"):
		if node.is_in_group(group):
			members.append(node)
	return members


func _get_positions(nodes: Array[Node2D]) -> PackedVector2Array:
	var positions := PackedVector2Array()
	for node in nodes:
		positions.append(to_local(node.global_position))
	return positions


static func _sort_by_x(nodes: Array[Node2D]) -> Array[Node2D]:
	var sorted_nodes := nodes.duplicate()
	sorted_nodes.sort_custom(
		func(a: Node2D, b: Node2D) -> bool: return a.global_position.x < b.global_position.x
	)
	return sorted_nodes
