_target_: torch.nn.Identity
_partial_: true
