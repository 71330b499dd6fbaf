shader_type spatial;

uniform vec3 ground_color : source_color = vec3(0.24, 0.28, 0.35);
uniform vec3 line_color : source_color = vec3(0.31, 0.36, 0.44);

varying vec2 floor_position;

void vertex() {
	floor_position = VERTEX.xz;
}

void fragment() {
	vec2 line_distance_px = abs(fract(floor_position - 0.5) - 0.5) / max(fwidth(floor_position), vec2(0.0001));
	ALBEDO = mix(line_color, ground_color, min(min(line_distance_px.x, line_distance_px.y), 1.0));
	ROUGHNESS = 0.9;
}
