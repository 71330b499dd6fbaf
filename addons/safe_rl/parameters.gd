class_name SafeParameters
extends RefCounted
## Named numbers that the trainer sets with [code]--parameter[/code]: fixed, drawn, or in stages.
##
## Read each one when an episode starts:
## [codeblock]
## func reset() -> void:
##     wind = SafeParameters.get_value(self, "wind", 0.0)
## [/codeblock]

const SafeEpisodeParameters := preload("agents/episode_parameters.gd")


## Returns the parameter's value in [param controller]'s current episode. Without a trainer that
## sets it, as in the shipped game, returns [param default].
static func get_value(controller: Node, parameter_name: String, default: float) -> float:
	return SafeEpisodeParameters.get_value(controller, parameter_name, default)
