func.func @main(%x: tensor<f32>) -> tensor<f32> {
  %y = stablehlo.custom_call @f(%x) {has_side_effect = true} : (tensor<f32>) -> tensor<f32>
  %z = stablehlo.custom_call @f(%y) {has_side_effect = false} : (tensor<f32>) -> (tensor<f32>)
  stablehlo.custom_call @f(%z) {has_side_effect = 1 : i1} : (tensor<f32>) -> ()
  return %z : tensor<f32>
}
