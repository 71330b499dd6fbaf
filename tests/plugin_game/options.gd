extends RefCounted
## Reads the test's --key=value command-line options.


static func get_option(key: String, fallback := "") -> String:
	for argument in OS.get_cmdline_args():
		if argument.begins_with("--%s=" % key):
			return argument.get_slice("=", 1)
	return fallback
