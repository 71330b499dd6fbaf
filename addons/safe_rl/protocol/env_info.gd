extends RefCounted
## Builds the game's replies to an [code]env_info[/code] request.

const SafeAgent := preload("../agents/agent.gd")
const SafeCameraRenderer := preload("../sensors/camera_renderer.gd")
const SafeCostRegistry := preload("../costs/cost_registry.gd")
const SafePluginAgent := preload("../compat/plugin_agent.gd")
const SafePolicyGroup := preload("../agents/policy_group.gd")
const SafeTimeScale := preload("../physics/time_scale.gd")

const PROTOCOL := 2
const VERSION := "0.4.0"


## The reply when the request selects none of [param agents_by_policy]: each policy's agent count.
static func describe_policies(agents_by_policy: Dictionary[String, Array]) -> Dictionary:
	var agent_counts := {}
	for policy_name in agents_by_policy:
		agent_counts[policy_name] = agents_by_policy[policy_name].size()
	return {"type": "env_info", "policies": agent_counts}


static func describe_group(
	sync: Node, group: SafePolicyGroup, policy_names: Array, is_packed: bool
) -> Dictionary:
	var scene := sync.get_tree().current_scene
	var agents := group.agents
	var spaces := group.spaces
	var decides_on_request := func(agent: SafeAgent) -> bool:
		return agent and agent.decides_on_request
	var extension := {
		"protocol": PROTOCOL,
		"version": VERSION,
		"packed": is_packed,
		"policy_name": group.policy_name,
		"policy_names": policy_names,
		"agents": agents.map(func(agent: SafeAgent) -> String: return agent.path if agent else ""),
		"arenas": group.arenas,
		"requested_agents": SafeArgs.integer("agents", agents.size()),
		"decides_on_request": agents.any(decides_on_request),
		"cost_names": SafeCostRegistry.columns.keys(),
		"budgets": sync.budgets,
		"budget_presets": sync.budget_presets,
		"action_repeat": sync.action_repeat,
		"tick_rate": SafeTimeScale.get_tick_rate(),
		"headless": SafeArgs.is_headless(),
		"project": ProjectSettings.globalize_path("res://"),
		"scene": scene.scene_file_path if scene else "",
		"engine": Engine.get_version_info()["string"],
		"debug": OS.is_debug_build(),
	}
	if SafeArgs.is_headless() and true in spaces.obs_is_image:
		extension["needs_rendering"] = SafeCameraRenderer.has_camera(sync.get_tree())
	if agents[0] is SafePluginAgent and SafeCostRegistry.columns.is_empty():
		extension["cost_hint"] = SafePluginAgent.SafePluginCostReader.HINT
	return {
		"type": "env_info",
		"observation_space": spaces.observation_space,
		"action_space": spaces.action_space,
		"n_agents": agents.size(),
		"safe_rl": extension,
	}
