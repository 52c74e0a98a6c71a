# @package task
optimizer: ${optimizer}
scheduler: ${scheduler}
freeze: []  # modules or parameters that keep their weights, such as [backbone]
backbone_lr_scale: auto  # the backbone's share of optimizer.lr: 0.1 if backbone.pretrained, else 1
layer_decay: 1.0  # each backbone layer's learning rate, as a share of the next one's
