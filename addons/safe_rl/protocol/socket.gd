extends RefCounted
## Length-prefixed messages over a TCP connection to the trainer, by default on loopback.

const RETRY_INTERVAL_MSEC := 250
const MAX_MESSAGE_BYTES := 256 << 20

var _host := SafeArgs.text("trainer_host") if SafeArgs.has("trainer_host") else "127.0.0.1"
var _peer := StreamPeerTCP.new()
var _next_attempt_msec := 0


## Advances the connection attempt without blocking. Returns true once connected.
func try_connect(port: int) -> bool:
	_peer.poll()
	var status := _peer.get_status()
	var is_idle := status == StreamPeerTCP.STATUS_NONE or status == StreamPeerTCP.STATUS_ERROR
	if is_idle and Time.get_ticks_msec() >= _next_attempt_msec:
		_next_attempt_msec = Time.get_ticks_msec() + RETRY_INTERVAL_MSEC
		_peer.disconnect_from_host()
		_peer.connect_to_host(_host, port)
		_peer.poll()
	if not is_open():
		return false
	_peer.set_no_delay(true)
	return true


func is_open() -> bool:
	return _peer.get_status() == StreamPeerTCP.STATUS_CONNECTED


func close() -> void:
	_peer.disconnect_from_host()


## Waits up to [param timeout_usec]. Returns true if data has arrived or the connection has closed.
func wait_readable(timeout_usec: int) -> bool:
	var deadline := Time.get_ticks_usec() + timeout_usec
	while true:
		_peer.poll()
		if not is_open() or _peer.get_available_bytes() > 0:
			return true
		if Time.get_ticks_usec() >= deadline:
			break
		OS.delay_usec(50)
	return false


## Blocks until the next message. Returns an empty array if the trainer has disconnected.
func receive_bytes() -> PackedByteArray:
	var prefix := _read_bytes(4)
	var size := prefix.decode_u32(0) if prefix else 0
	if size == 0 or size > MAX_MESSAGE_BYTES:
		close()
		return PackedByteArray()
	return _read_bytes(size)


func send_bytes(payload: PackedByteArray) -> void:
	var bytes := PackedInt32Array([payload.size()]).to_byte_array()
	bytes.append_array(payload)
	_peer.put_data(bytes)


func send_json(message: Dictionary) -> void:
	send_bytes(JSON.stringify(message, "", false, true).to_utf8_buffer())


func _read_bytes(size: int) -> PackedByteArray:
	var result := _peer.get_data(size) if is_open() else [FAILED]
	return result[1] if result[0] == OK else PackedByteArray()
