extends RefCounted
## Encodes a frame as a godot-rl JSON message or as a packed binary message.

const SafeCostRegistry := preload("../costs/cost_registry.gd")
const SafeFrame := preload("../agents/frame.gd")

## The first int32 of a packed message. None has the first byte of a JSON message, "{".
const STEP_TAG := 1
const RESET_TAG := 2
const ACTIONS_TAG := 3


## [param sent_cost_count] is the number of cost names that the trainer has already received.
static func encode_packed(frame: SafeFrame, sent_cost_count: int) -> PackedByteArray:
	var cost_columns := SafeCostRegistry.columns
	var extras := {}
	if cost_columns.size() > sent_cost_count:
		extras["cost_names"] = cost_columns.keys()
	if not frame.infos.is_empty():
		extras["info"] = frame.infos
	if not frame.waiting_rows.is_empty():
		extras["waiting"] = frame.waiting_rows
	if not frame.changed_rows.is_empty():
		extras["agents"] = frame.changed_rows
	var tag := STEP_TAG if frame.kind == SafeFrame.Kind.STEP else RESET_TAG
	var header := PackedInt32Array(
		[tag, cost_columns.size(), frame.ended_rows.size(), frame.inactive_rows.size()]
	)
	var bytes := header.to_byte_array()
	for block: Variant in [frame.rewards, frame.get_costs(), frame.ended_rows, frame.truncated]:
		bytes.append_array(block.to_byte_array())
	for column: Variant in frame.observations.columns + frame.final_observations.columns:
		bytes.append_array(column if column is PackedByteArray else column.to_byte_array())
	bytes.append_array(frame.inactive_rows.to_byte_array())
	if not extras.is_empty():
		bytes.append_array(JSON.stringify(extras, "", false, true).to_utf8_buffer())
	return bytes


static func encode_message(frame: SafeFrame) -> Dictionary:
	var cost_columns := SafeCostRegistry.columns
	var frame_costs := frame.get_costs()
	var frame_infos := frame.infos
	var row_count := frame.rewards.size()
	var infos: Array[Dictionary] = []
	for row in row_count:
		var info: Dictionary = frame_infos.get(row, {})
		var costs := {}
		var total := 0.0
		for cost_name in cost_columns:
			var cost := frame_costs[cost_columns[cost_name] * row_count + row]
			costs[cost_name] = cost
			total += cost
		info["cost"] = total
		info["costs"] = costs
		infos.append(info)
	var done: Array[bool] = []
	done.resize(row_count)
	for row in frame.ended_rows:
		done[row] = true
	return {
		"type": "step" if frame.kind == SafeFrame.Kind.STEP else "reset",
		"obs": frame.observations.to_dictionaries(),
		"reward": frame.rewards,
		"done": done,
		"info": infos,
		"ended": frame.ended_rows,
		"truncated": frame.truncated,
		"inactive": frame.inactive_rows,
		"waiting": frame.waiting_rows,
		"agents": frame.changed_rows,
		"final_obs": frame.final_observations.to_dictionaries(),
	}
