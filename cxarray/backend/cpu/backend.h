#pragma once

#include "cxarray/backend/backend.h"

namespace cx::cpu {

Backend& backend();

}  // namespace cx::cpu
