_target_: zoo.models.backbones.hybrid.HybridMambaBackbone
_partial_: true
mixer: ${mixer}
stem: mobilenetv4_conv_small.e2400_r224_in1k
pretrained: false
widths: [24, 32, 64, 128]
depths: [0, 1, 1, 1]
states: 1
scan_from: 16
