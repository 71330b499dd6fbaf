"""A policy as ONNX, in the layout that the godot-rl plugin loads."""

from typing import Any

import numpy as np

from godot_safe_rl.errors import UsageError
from godot_safe_rl.policy.file import FLOAT32_MAX, Normalisation, Policy
from godot_safe_rl.specs.images import ImagePooling
from godot_safe_rl.specs.interface import ACTION_MASK

# The plugin may take a softmax of the logits. Beside this logit, the others have probability 0.
_SELECTED_LOGIT = 100.0


def to_onnx(policy: Policy, description: str) -> bytes:
    """The graph normalises, samples if the policy does, and clips. So it acts as the audited policy did,
    whatever the plugin's settings. A discrete action's logits only mark the choice.
    """
    try:
        from onnx import TensorProto, helper, numpy_helper
    except ImportError as error:
        raise UsageError("Writing ONNX needs the onnx package: pip install onnx") from error
    interface = policy.interface
    if interface.has_action_filter:
        raise UsageError(
            "The policy was trained with filter_action(), which the plugin's ONNX inference does not call. "
            "Export a .json file for a SafeSync."
        )
    if button := next((action for action in interface.actions if action.is_button), None):
        raise UsageError(
            f"The discrete action {button.name!r} is declared with size 1, for which the plugin's ONNX "
            "inference always returns 0. Export a .json file for a SafeSync. Or declare it with size 2, "
            "train with --start-from this run, and export that run."
        )
    nodes: list[Any] = []
    constants: list[Any] = []

    def add_node(op_type: str, *inputs: Any, name: str | None = None, **attributes: Any) -> str:
        """Return the node's output name. An input is another node's output name, or a constant."""
        names = []
        for value in inputs:
            if not isinstance(value, str):
                array = value if isinstance(value, np.ndarray) else np.array(value, np.float32)
                constants.append(numpy_helper.from_array(array, value := f"constant {len(constants)}"))
            names.append(value)
        output = name or f"{op_type} {len(nodes)}"
        nodes.append(helper.make_node(op_type, names, [output], **attributes))
        return output

    def add_scaling(rows: str, scaling: Normalisation) -> str:
        return add_node(
            "Clip",
            add_node("Mul", add_node("Sub", rows, scaling.mean), scaling.gain),
            -scaling.clip,
            scaling.clip,
        )

    def add_pooling(images: str, pooling: ImagePooling) -> str:
        shape = np.array([-1, pooling.row_weights.shape[1], len(pooling.column_weights)], np.int64)
        cell_rows = add_node("MatMul", pooling.row_weights, add_node("Reshape", images, shape))
        return add_node("Flatten", add_node("MatMul", cell_rows, pooling.column_weights))

    def add_columns(rows: str, start: int, count: int) -> str:
        return add_node("Gather", rows, np.arange(start, start + count, dtype=np.int64), axis=1)

    inputs = {observation.name: observation.width for observation in interface.observations}
    poolings = policy.create_pooling().poolings
    parts = [add_pooling(name, poolings[name]) if name in poolings else name for name in inputs]
    rows = add_node("Concat", *parts, axis=1)
    x = add_scaling(rows, policy.normalisation)
    if policy.sharpening:
        sharpened = add_scaling(rows, policy.sharpening)
        x = add_node("Concat", x, add_node("Pow", sharpened, 4), add_node("Pow", sharpened, 16), axis=1)
    for index, layer in enumerate(policy.layers):
        x = add_node(
            "Gemm", add_node(policy.activation.title(), x) if index else x, layer.weight, layer.bias, transB=1
        )
    if policy.action_mode == "sampled" and interface.is_discrete:
        x = add_node(
            "Sub", x, add_node("Log", add_node("Neg", add_node("Log", add_node("RandomUniformLike", x))))
        )
    elif policy.action_mode == "sampled":
        x = add_node("Add", x, add_node("Mul", add_node("RandomNormalLike", x), policy.std))
    if not interface.is_discrete:
        x = add_node("Max", add_node("Min", x, interface.get_action_bounds()), -interface.get_action_bounds())

    parts, start, mask_start = [], 0, 0
    has_discrete_action = any(action.is_discrete for action in interface.actions)
    for action in interface.actions:
        part = add_columns(x, start, action.size)
        start += action.size
        if action.is_discrete and interface.has_action_mask:
            is_allowed = add_node("Greater", add_columns(ACTION_MASK, mask_start, action.size), 0.5)
            # Sampling can make a logit −∞, which must still exceed that of a forbidden choice.
            part = add_node("Where", is_allowed, add_node("Max", part, -FLOAT32_MAX), -np.inf)
            mask_start += action.size
        parts.append(
            add_node("Mul", add_node("Hardmax", part), _SELECTED_LOGIT) if action.is_discrete else part
        )
        if has_discrete_action and not action.is_discrete:
            # Beside discrete actions, the plugin skips a log standard deviation after each mean.
            parts.append(add_node("Mul", part, 0.0))
    add_node("Concat", *parts, name="output", axis=1)
    add_node("Identity", "state_ins", name="state_outs")
    log_std_count = sum(
        action.size for action in interface.actions if has_discrete_action and not action.is_discrete
    )

    def create_value_info(name: str, *shape: int) -> Any:
        return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["batch_size", *shape])

    graph_inputs = [
        *(create_value_info(name, width) for name, width in inputs.items()),
        create_value_info("state_ins"),
    ]
    graph_outputs = [create_value_info("output", start + log_std_count), create_value_info("state_outs")]
    if reserved_names := inputs.keys() & {"", "state_ins", "output", "state_outs"}:
        raise UsageError(
            f"In the plugin's ONNX layout, no observation can be named {reserved_names.pop()!r}."
        )
    graph = helper.make_graph(nodes, "policy", graph_inputs, graph_outputs, constants)
    model = helper.make_model(
        graph, producer_name="godot-safe-rl", ir_version=8, opset_imports=[helper.make_opsetid("", 17)]
    )
    model.doc_string = description
    data: bytes = model.SerializeToString()
    return data
