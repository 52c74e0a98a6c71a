# Any other argument of timm.create_model passes through, as in +backbone.drop_path_rate=0.1.
_target_: zoo.models.backbones.timm.TimmBackbone
_partial_: true
name: mobilenetv3_small_100
pretrained: false
