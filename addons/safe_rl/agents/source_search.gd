extends RefCounted
## Searches the game's scripts for a call, in a project or in an exported game.

const TEXT_EXTENSIONS: Array[String] = ["gd", "tscn", "tres"]
const BINARY_EXTENSIONS: Array[String] = ["res", "scn"]
## Files that may hold code whose source cannot be searched.
const OPAQUE_EXTENSIONS: Array[String] = ["cs", "gdextension"]
## An export converts scenes, with their built-in scripts, to binary files in this directory.
const EXPORTED_DIRECTORY := "res://.godot/exported"
## The header of a tokenized script is its magic number, its version and its decompressed size.
const TOKEN_HEADER_BYTES := 12
## Each byte of its UTF-32 identifiers is XORed with this.
const IDENTIFIER_MASK := 0xb6

static var _results: Dictionary[String, bool] = {}


## Returns false only if no script outside this addon can contain [param call], which ends with an
## identifier.
static func may_contain_call(call: String) -> bool:
	if call not in _results:
		_results[call] = _search_directory("res://", call)
		if DirAccess.dir_exists_absolute(EXPORTED_DIRECTORY):
			_results[call] = _results[call] or _search_directory(EXPORTED_DIRECTORY, call)
	return _results[call]


static func _search_directory(directory: String, call: String) -> bool:
	if ResourceLoader.exists(directory.path_join("agents/source_search.gd")):
		return false
	for file_name in DirAccess.get_files_at(directory):
		if _search_file(directory.path_join(file_name), call):
			return true
	for child_name in DirAccess.get_directories_at(directory):
		if child_name != ".godot" and _search_directory(directory.path_join(child_name), call):
			return true
	return false


static func _search_file(path: String, call: String) -> bool:
	var extension := path.get_extension()
	if extension in TEXT_EXTENSIONS:
		return call in FileAccess.get_file_as_string(path)
	if extension == "gdc":
		return _search_tokens(FileAccess.get_file_as_bytes(path), call.split(".")[-1])
	if extension in BINARY_EXTENSIONS:
		var bytes := FileAccess.get_file_as_bytes(path)
		var is_compressed := bytes.slice(0, 4) != "RSRC".to_ascii_buffer()
		return is_compressed or call.to_ascii_buffer().hex_encode() in bytes.hex_encode()
	return extension in OPAQUE_EXTENSIONS


static func _search_tokens(bytes: PackedByteArray, identifier: String) -> bool:
	if bytes.slice(0, 4) != "GDSC".to_ascii_buffer():
		return true
	var tokens := bytes.slice(TOKEN_HEADER_BYTES)
	var decompressed_size := bytes.decode_u32(TOKEN_HEADER_BYTES - 4)
	if decompressed_size > 0:
		tokens = tokens.decompress(decompressed_size, FileAccess.COMPRESSION_ZSTD)
	var pattern := identifier.to_utf32_buffer()
	for index in pattern.size():
		pattern[index] ^= IDENTIFIER_MASK
	return tokens.is_empty() or pattern.hex_encode() in tokens.hex_encode()
