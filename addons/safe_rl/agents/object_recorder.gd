extends RefCounted
## Finds the objects that were created between two calls. Godot lists no SceneTreeTimers.
##
## An instance id consists of a slot index and a serial number. Serial numbers are consecutive, and
## a new object takes the slot that was freed last. So the new ids can be enumerated.

## When to search every slot for a serial number that is in no predicted slot. Such an object was
## temporary, or took the slot of one that was freed in the same interval. A search takes
## about 0.5 ms, and a game can create temporary objects on every tick. So ADAPTIVE stops searching
## for a number of missing serials that has often been temporary, unless the object count is wrong.
enum Scan { NEVER, ADAPTIVE, ALWAYS }

const SLOT_BITS := 24
const SLOT_MASK := (1 << SLOT_BITS) - 1
const SERIAL_MASK := (1 << 39) - 1
const PREDICTED_SLOT_COUNT := 12
const MAX_FAILED_SEARCHES := 128
## Other threads can disturb one attempt.
const LAYOUT_ATTEMPT_COUNT := 5

## Every slot index up to the highest seen in use. The engine's table never shrinks.
var _all_slots := PackedInt32Array()
## The slots that the next objects will take, unless an object is freed first.
var _free_slots := PackedInt32Array()
var _last_probe_id := 0
var _end_probe_id := 0
var _object_count := 0
## The searches that have failed in succession, by the number of missing serials in their interval.
var _failed_search_counts: Dictionary[int, int] = {}


func _init() -> void:
	begin_interval()


## Whether this engine assigns instance ids as this script assumes.
func is_layout_supported() -> bool:
	for _attempt in LAYOUT_ATTEMPT_COUNT:
		var replaced := RefCounted.new()
		begin_interval()
		var first := RefCounted.new()
		replaced = null
		var second := RefCounted.new()
		end_interval()
		var found := take_instance_ids([], Scan.ALWAYS)
		if found.size() == 2 and is_same(instance_from_id(found[0]), first):
			if is_same(instance_from_id(found[1]), second):
				return true
	return false


## Returns whether an object has been created or freed in the interval. If so, call
## [method take_instance_ids] next. If not, another interval begins.
func end_interval() -> bool:
	_end_probe_id = RefCounted.new().get_instance_id()
	# The next serial number, in the same slot.
	if _end_probe_id != _last_probe_id + (1 << SLOT_BITS):
		return true
	_last_probe_id = _end_probe_id
	return false


## Returns the objects that were created in the interval and still exist. If there are any,
## call [method begin_interval] after handling them, which may free other objects.
##
## [param known_ids] are objects that the same code created earlier, and so may have freed. They are
## updated in place.
func take_instance_ids(known_ids: Array, scan: Scan) -> Array[int]:
	var serials := range(_get_serial(_last_probe_id) + 1, _get_serial(_end_probe_id))
	var freed_slots := _remove_freed_ids(known_ids)
	var slots := _free_slots + freed_slots
	var instance_ids: Array[int] = []
	var missing_serials := _match_serials(serials, slots, instance_ids)
	var freed_count := instance_ids.size() - (_count_objects() - _object_count)
	var is_count_explained := freed_count >= 0 and freed_count <= freed_slots.size()
	var missing_count := missing_serials.size()
	var failed_count: int = _failed_search_counts.get(missing_count, 0)
	var is_suspect := failed_count < MAX_FAILED_SEARCHES or not is_count_explained
	if scan == Scan.ALWAYS or (scan == Scan.ADAPTIVE and is_suspect):
		var has_failed := (
			_match_serials(missing_serials, _all_slots, instance_ids) == missing_serials
		)
		_failed_search_counts[missing_count] = failed_count + missing_count if has_failed else 0
	known_ids.append_array(instance_ids)
	if instance_ids.is_empty():
		begin_interval()
	return instance_ids


## Forgets the objects that were created since the last call.
func begin_interval() -> void:
	var placeholders: Array[RefCounted] = []
	_object_count = _count_objects()
	var slot_count := _object_count
	_free_slots.clear()
	for _index in PREDICTED_SLOT_COUNT:
		placeholders.append(RefCounted.new())
		_free_slots.append(placeholders[-1].get_instance_id() & SLOT_MASK)
		slot_count = maxi(slot_count, _free_slots[-1] + 1)
	while placeholders:
		placeholders.pop_back()
	_extend_slots(slot_count)
	_last_probe_id = _create_probe_id()


# The size of the engine's table is a power of 2.
func _extend_slots(slot_count: int) -> void:
	if slot_count > _all_slots.size():
		_all_slots = PackedInt32Array(range(nearest_po2(slot_count)))


func _count_objects() -> int:
	var object_count := int(Performance.get_monitor(Performance.OBJECT_COUNT))
	_extend_slots(object_count)
	return object_count


# Returns the slots of the removed ids.
static func _remove_freed_ids(instance_ids: Array) -> PackedInt32Array:
	var slots := PackedInt32Array()
	for index in range(instance_ids.size() - 1, -1, -1):
		if not is_instance_id_valid(instance_ids[index]):
			slots.append(instance_ids.pop_at(index) & SLOT_MASK)
	return slots


# Appends each match to instance_ids, and returns the serial numbers that have none.
static func _match_serials(serials: Array, slots: PackedInt32Array, instance_ids: Array) -> Array:
	var missing_serials := []
	for serial: int in serials:
		var instance_id := _find_instance_id(serial, slots)
		if instance_id:
			instance_ids.append(instance_id)
		else:
			missing_serials.append(serial)
	return missing_serials


static func _find_instance_id(serial: int, slots: PackedInt32Array) -> int:
	var serial_bits := serial << SLOT_BITS
	for slot in slots:
		if is_instance_id_valid(serial_bits | slot):
			return serial_bits | slot
	return 0


static func _get_serial(instance_id: int) -> int:
	return (instance_id >> SLOT_BITS) & SERIAL_MASK


static func _create_probe_id() -> int:
	return RefCounted.new().get_instance_id()
