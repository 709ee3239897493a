/**
 * @file
 * For programs that include this part of cuDNN by its name. TierDNN does not divide its interface in that way.
 */
#include "cudnn.h"
