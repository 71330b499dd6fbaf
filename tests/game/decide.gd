extends SceneTree
## Reads a list of {policy, observations} from --jobs, and overwrites it with SafePolicy's results.


func _init() -> void:
	var results := []
	for job: Dictionary in JSON.parse_string(FileAccess.get_file_as_string(SafeArgs.text("jobs"))):
		var policy := SafePolicy.new(job["policy"])
		var result := {"error": policy.error, "outputs": [], "actions": []}
		for values: Array in job["observations"]:
			result["outputs"].append(policy.outputs(values))
			result["actions"].append(policy.act(values))
		results.append(result)
	var file := FileAccess.open(SafeArgs.text("jobs"), FileAccess.WRITE)
	file.store_string(JSON.stringify(results, "", false))
	file.close()
	quit()
