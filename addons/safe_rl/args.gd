class_name SafeArgs
extends RefCounted
## Reads [code]--name=value[/code] options from the game's command line.
##
## For example, a scene that tiles arenas calls [code]SafeArgs.integer("agents", 9)[/code].


## Whether [code]--option=…[/code] was given.
static func has(option: String) -> bool:
	return not text(option).is_empty()


## The integer given as [code]--option=…[/code], or [param fallback].
static func integer(option: String, fallback: int) -> int:
	return text(option).to_int() if has(option) else fallback


## The number given as [code]--option=…[/code], or [param fallback].
static func number(option: String, fallback: float) -> float:
	return text(option).to_float() if has(option) else fallback


## Whether the game runs without a window, in which case it can skip its visuals.
static func is_headless() -> bool:
	return DisplayServer.get_name() == "headless"


## The value of the last [code]--option=…[/code], or an empty string.
static func text(option: String) -> String:
	var prefix := "--%s=" % option
	var value := ""
	for argument in OS.get_cmdline_args() + OS.get_cmdline_user_args():
		if argument.begins_with(prefix):
			value = argument.trim_prefix(prefix)
	return value
