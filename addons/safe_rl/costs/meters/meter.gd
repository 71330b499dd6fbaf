extends RefCounted
## One agent's link to one source of cost. It is a row of a batch, which measures it on each tick.

## The batch must load this meter's row again.
signal changed(meter: RefCounted)
## [param units] is the violation, which the node's [code]amount[/code] has not yet multiplied.
signal violation_found(cost_node: Node, units: float)

## The script of the batch that measures this meter.
var batch_script: GDScript
var row := -1
## Null for the probe of the hazard zones.
var cost_node: Node
var body: Node
## Set by [method begin_episode] if the body cannot be measured.
var error := ""


func _init(batch: GDScript, source: Node, measured_body: Node) -> void:
	batch_script = batch
	cost_node = source
	body = measured_body
	if source:
		source.settings_changed.connect(_emit_changed)


## Resets the per-episode state.
func begin_episode() -> void:
	pass


func _emit_changed() -> void:
	changed.emit(self)
