"""From the tensor names in the authors' checkpoints to this package's."""

import re

AUTHORS_PRIOR = "depthnet.depthanything."
"""What Stereo Any Video puts before the names of a Video Depth Anything checkpoint."""

# Stored by the authors but read by no computation: the prior's depth output and masking token,
# a branch that its coarsest fusion lacks an input for, and a projection that attention skips.
_UNUSED = re.compile(
    r"\.(mask_token|output_conv2\.[02]\.(weight|bias)|temporal_attn\.qkv\.weight"
    r"|refinenet4\.resConfUnit1\.conv[12]\.(weight|bias))$"
)

_ENCODER = {
    "conv1": "stem",
    "conv2": "output",
    **{
        f"layer{stage + 1}.{block}.{theirs}": f"stages.{stage}.{block}.{ours}"
        for stage in range(3)
        for block in range(2)
        for theirs, ours in (("conv1", "first"), ("conv2", "second"), ("downsample.0", "shortcut"))
    },
}

_TRANSFORMER_BLOCK = {
    "norm1": "attention_norm",
    "attn.qkv": "qkv",
    "attn.proj": "merge",
    "ls1.gamma": "attention_gain",
    "norm2": "mlp_norm",
    "mlp.fc1": "mlp.0",
    "mlp.fc2": "mlp.2",
    "ls2.gamma": "mlp_gain",
}

_ORDERED_ATTENTION = {
    "to_q": "query",
    "to_k": "key",
    "to_v": "value",
    "to_out.0": "merge",
    "pos_encoder.pe": "order",
}

_FUSION = {
    "resConfUnit1.conv1": "prepare.first",
    "resConfUnit1.conv2": "prepare.second",
    "resConfUnit2.conv1": "refine.first",
    "resConfUnit2.conv2": "refine.second",
    "out_conv": "mix",
}

_SPACE_ATTENTION = {
    "q_proj": "query",
    "k_proj": "key",
    "v_proj": "value",
    "merge": "merge",
    "norm1": "message_norm",
    "mlp": "mlp",
    "norm2": "output_norm",
}


def _under(theirs: str, ours: str, table: dict[str, str], count: int = 1) -> dict[str, str]:
    """`table` inside a parent module, or inside `count` of them, numbered at the {}."""
    return {
        theirs.format(index) + old: ours.format(index) + new
        for index in range(count)
        for old, new in table.items()
    }


_TEMPORAL_LAYER = {
    "norm": "norm",
    "proj_in": "enter",
    "transformer_blocks.0.norms": "attention_norms",
    **_under("transformer_blocks.0.attention_blocks.{}.", "attentions.{}.", _ORDERED_ATTENTION, 2),
    "transformer_blocks.0.ff_norm": "gate_norm",
    "transformer_blocks.0.ff.net.0.proj": "widen",
    "transformer_blocks.0.ff.net.2": "narrow",
    "proj_out": "leave",
}

_PRIOR = {
    "pretrained.patch_embed.proj": "transformer.patches",
    "pretrained.cls_token": "transformer.class_token",
    "pretrained.pos_embed": "transformer.positions",
    **_under("pretrained.blocks.{}.", "transformer.blocks.{}.", _TRANSFORMER_BLOCK, 12),
    "pretrained.norm": "transformer.norm",
    "head.projects": "projections",
    "head.resize_layers": "rescalings",
    **_under("head.motion_modules.{}.temporal_transformer.", "temporal.{}.", _TEMPORAL_LAYER, 4),
    **{f"head.scratch.layer{level + 1}_rn": f"fusions.{level}.lateral" for level in range(4)},
    **{
        f"head.scratch.refinenet{level + 1}.{theirs}": f"fusions.{level}.{ours}"
        for level in range(4)
        for theirs, ours in _FUSION.items()
    },
    "head.scratch.output_conv1": "output",
}

_UPDATE_BLOCK = {
    "encoder.convc1": "motion.correlation.0",
    "encoder.convc2": "motion.correlation.2",
    "encoder.convf1": "motion.flow.0",
    "encoder.convf2": "motion.flow.2",
    "encoder.conv": "motion.joint.0",
    "time_attn.temporal_norm1": "over_time.norm",
    "time_attn.temporal_attn.proj": "over_time.merge",
    "time_attn.temporal_fc": "over_time.output",
    **_under("space_attn.encoder_layer.", "over_space.", _SPACE_ATTENTION),
    **{
        f"gru.conv{letter}{number}": f"gru_{axis}.{gate}"
        for number, axis in enumerate("xyt", 1)
        for letter, gate in (("z", "update"), ("r", "reset"), ("q", "candidate"))
    },
    "flow_head.conv1": "head.0",
    "flow_head.conv2": "head.2",
}

_NETWORK = {
    **_under("fnet.", "feature_encoder.", _ENCODER),
    **_under("cnet.", "context_encoder.", _ENCODER),
    **_under(AUTHORS_PRIOR, "prior.", _PRIOR),
    "depthnet.conv": "adapter",
    "corr_mlp.fc1": "update.motion.compress.0",
    "corr_mlp.fc2": "update.motion.compress.2",
    **_under("update_block.", "update.", _UPDATE_BLOCK),
    "update_block.mask3d.0": "upsampler.look",
    "update_block.mask3d.2": "upsampler.weigh",
}


def our_name(name: str) -> str | None:
    """None for a tensor that nothing reads. A name that is not the authors' stays as it is."""
    if _UNUSED.search(name):
        return None
    module = name
    while module and module not in _NETWORK:
        module = module.rpartition(".")[0]
    return _NETWORK.get(module, "") + name[len(module) :]
