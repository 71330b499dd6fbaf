@tool
extends RefCounted
## The pinned release of uv, which installs Python and the trainer.

const SafeLocations := preload("locations.gd")

const VERSION := "0.12.5"
## The systems on which PyTorch has a wheel, by OS name and architecture.
const ARCHIVE_NAMES: Dictionary[String, String] = {
	"Linux arm64": "uv-aarch64-unknown-linux-gnu.tar.gz",
	"Linux x86_64": "uv-x86_64-unknown-linux-gnu.tar.gz",
	"Windows x86_64": "uv-x86_64-pc-windows-msvc.zip",
	"macOS arm64": "uv-aarch64-apple-darwin.tar.gz",
}
const CHECKSUMS: Dictionary[String, String] = {
	"Linux arm64": "9bf43b4d1a07665bf64d4c4e710930b382321a785e0eb10aac07f46471f86a31",
	"Linux x86_64": "68a509da24b06b4223a1c0175fb5eb5bc79342b76cbeff0cfe51ac3f5b17b6b2",
	"Windows x86_64": "4c4d49d8738847d9b71ba319e49a5688c93eac0fe6204b1df24e98528dddf39a",
	"macOS arm64": "5bb0e5fe008a773c3dbcb97ff79cd89e1241464fe9d2f986d52ad8f1b037bd62",
}

var system: String
var url: String
var sha256: String


## Returns an installed uv of at least [constant VERSION], or an empty string.
static func find_executable() -> String:
	for path: String in [get_private_path(), SafeLocations.find_program("uv")]:
		var output: Array[String] = []
		if FileAccess.file_exists(path) and OS.execute(path, ["--version"], output) == 0:
			if output[0].strip_edges().get_slice(" ", 1).naturalcasecmp_to(VERSION) >= 0:
				return path
	return ""


static func get_private_path() -> String:
	var directory := SafeLocations.get_cache_directory().path_join("uv-" + VERSION)
	return SafeLocations.get_program_path(directory, "uv")


## Returns the command that unpacks [param archive_path] to [method get_private_path].
static func get_unpack_command(archive_path: String) -> PackedStringArray:
	var arguments := PackedStringArray(
		["-xf", archive_path, "-C", get_private_path().get_base_dir()]
	)
	# Windows' own tar reads a zip, unlike the one that Git may put on PATH.
	if OS.has_feature("windows"):
		var tar := OS.get_environment("SystemRoot").path_join("System32/tar.exe")
		return PackedStringArray([tar]) + arguments
	return PackedStringArray(["tar", "--strip-components=1"]) + arguments


func _init(system_name := "%s %s" % [OS.get_name(), Engine.get_architecture_name()]) -> void:
	system = system_name
	if is_supported():
		url = (
			"https://github.com/astral-sh/uv/releases/download/%s/%s"
			% [VERSION, ARCHIVE_NAMES[system]]
		)
		sha256 = CHECKSUMS[system]


func is_supported() -> bool:
	return system in ARCHIVE_NAMES
