/// An affine transformation, with the coefficients `a` to `f` of the PDF specification.
#[derive(Clone, Copy)]
pub(super) struct Matrix {
    pub(super) scale_x: f32,
    pub(super) shear_y: f32,
    pub(super) shear_x: f32,
    pub(super) scale_y: f32,
    pub(super) offset_x: f32,
    pub(super) offset_y: f32,
}

impl Matrix {
    pub(super) const IDENTITY: Self =
        Self { scale_x: 1.0, shear_y: 0.0, shear_x: 0.0, scale_y: 1.0, offset_x: 0.0, offset_y: 0.0 };

    /// Returns the identity unless there are exactly six operands.
    pub(super) fn from_operands(operands: &[f32]) -> Self {
        match *operands {
            [scale_x, shear_y, shear_x, scale_y, offset_x, offset_y] => {
                Self { scale_x, shear_y, shear_x, scale_y, offset_x, offset_y }
            }
            _ => Self::IDENTITY,
        }
    }

    /// Returns the transformation that applies `self` and then `outer`.
    pub(super) fn multiply_by(self, outer: Self) -> Self {
        Self {
            scale_x: self.scale_x * outer.scale_x + self.shear_y * outer.shear_x,
            shear_y: self.scale_x * outer.shear_y + self.shear_y * outer.scale_y,
            shear_x: self.shear_x * outer.scale_x + self.scale_y * outer.shear_x,
            scale_y: self.shear_x * outer.shear_y + self.scale_y * outer.scale_y,
            offset_x: self.offset_x * outer.scale_x + self.offset_y * outer.shear_x + outer.offset_x,
            offset_y: self.offset_x * outer.shear_y + self.offset_y * outer.scale_y + outer.offset_y,
        }
    }

    /// Moves the origin, in the coordinates that `self` transforms.
    pub(super) fn translate_by(self, offset_x: f32, offset_y: f32) -> Self {
        Self { offset_x, offset_y, ..Self::IDENTITY }.multiply_by(self)
    }
}
